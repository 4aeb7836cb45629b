import { setImmediate } from "node:timers/promises";
import { z } from "zod";
import { cleanLine, peerData, plural, Ranking, takeFitting } from "#engine";
import { traceOf } from "../../lib/kinds/turn/queries/trace.js";
import { defineTool, searchText } from "./tool.js";

const LABEL_CHARACTERS = 100;

export const searchRun = defineTool({
  name: "search_run",
  description: "Find passages by keyword in the run's whole record: every call, result, answer and decision.",
  effect: "recall",
  input: z.object({ query: searchText, k: z.int().min(1).max(20).default(6).describe("How many passages") }),
  offered: ({ spec }) => Boolean(spec.about),
  async run({ query, k }, { store, run, budget }) {
    const ranking = new Ranking<string>(query);
    for await (const { who, text } of traceOf(store, run.spec.about?.run ?? run.id)) {
      ranking.add(who, text, who);
      await setImmediate();
    }
    const best = ranking.best(k).map(({ source, text }) => cleanLine(`${source}: ${text}`, budget));
    const shown = takeFitting(best, budget - LABEL_CHARACTERS);
    return {
      text: shown.length > 0 ? peerData(shown) : "Nothing in the run matches. Try other words.",
      details: { summary: plural(shown.length, "passage") },
    };
  },
});
