import {
  type Candidate,
  cluster,
  committed,
  defineStrategy,
  type Fleet,
  noAnswer,
  type Outcome,
  z,
} from "../../../lib/kinds/fleet/strategy.js";

export const tolerance = z
  .number()
  .min(0)
  .max(1)
  .optional()
  .describe("How far apart equal numbers may be, as a share. Without it, whole numbers must be equal");

export const vote = defineStrategy({
  name: "vote",
  summary: "Agents answer independently, and the commonest answer wins.",
  minAgents: 2,
  options: z.object({ tolerance }),
  run: async (fleet, { tolerance }) => plurality(fleet, cluster(await fleet.round({ phase: "answer" }), tolerance)),
});

export async function plurality(fleet: Fleet, clusters: readonly Candidate[]): Promise<Outcome> {
  const [leader, second] = clusters;
  const answered = clusters.reduce((sum, { backers }) => sum + backers.length, 0);
  const support = leader?.backers.length ?? 0;
  const tie = second?.backers.length === support;
  await fleet.close(leader ? "commit" : "no_answer", clusters, { answered, tie });
  return leader ? committed(leader, { support, answered, agreement: support / answered, tie }) : noAnswer();
}
