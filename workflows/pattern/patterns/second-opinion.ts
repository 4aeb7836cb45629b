import type { Ending } from "../../../lib/kinds/pattern/model.js";
import { paragraphs } from "../../../lib/kinds/pattern/text.js";
import type { Stage } from "./stage.js";

/** Both answer at once, so neither sees the other's answer, and neither may write. */
export async function secondOpinion(stage: Stage): Promise<Ending<"second_opinion">> {
  const ask = { prompt: stage.given("subject"), may: "read", after: "context" } as const;
  const [mine, theirs] = await stage.both(
    { ...ask, by: "self", label: "first opinion" },
    { ...ask, by: "other", label: "second opinion" },
  );
  const differs = mine.fingerprint !== theirs.fingerprint;
  return {
    passed: null,
    answer: differs ? paragraphs("## First opinion", mine.answer, "## Second opinion", theirs.answer) : mine.answer,
    result: { mine: mine.answer, theirs: theirs.answer, differs },
  };
}
