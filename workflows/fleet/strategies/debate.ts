import { cluster, defineStrategy, z } from "../../../lib/kinds/fleet/strategy.js";
import { plurality, tolerance } from "./vote.js";

const REBUT =
  "Look for the flaw in each argument that differs from yours, and in your own. Then answer again, with the reason that best meets the others' objections.";

export const debate = defineStrategy({
  name: "debate",
  summary: "Agents answer, read each other's reasons and answer again. The last round is a vote.",
  minAgents: 2,
  options: z.object({ rounds: z.int().min(1).max(50).default(3).describe("The most rounds"), tolerance }),
  async run(fleet, { rounds, tolerance }) {
    let candidates = cluster(await fleet.round({ phase: "answer" }), tolerance);
    for (let round = 2; round <= rounds && candidates.length > 1; round++) {
      await fleet.close("revise", candidates);
      const answers = await fleet.round({ phase: "rebut", instructions: REBUT, candidates, answersOf: round - 1 });
      candidates = cluster(answers, tolerance);
    }
    return plurality(fleet, candidates);
  },
});
