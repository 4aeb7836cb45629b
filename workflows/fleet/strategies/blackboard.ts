import {
  borda,
  type Candidate,
  cluster,
  committed,
  defineStrategy,
  type Fleet,
  firstChoices,
  leaderOf,
  noAnswer,
  type Outcome,
  quorumOf,
  undecided,
  z,
} from "../../../lib/kinds/fleet/strategy.js";
import { tolerance } from "./vote.js";

const options = z.object({
  rounds: z.int().min(1).max(50).default(3).describe("The most rounds before a ballot"),
  quorum: z.number().gt(0).max(1).default(0.5).describe("The share of live agents that must agree"),
  min_quorum: z.int().min(1).default(2).describe("The fewest that must agree, while so many are alive"),
  tolerance,
  ballot: z.boolean().default(true).describe("Rank the candidates if the rounds end without a quorum"),
  fallback: z.enum(["plurality", "fail"]).default("plurality").describe("What to do when there is no quorum at all"),
});

type Options = z.output<typeof options>;

export const blackboard = defineStrategy({
  name: "blackboard",
  summary: "Agents post and check evidence on a shared board, and revise until a quorum agrees.",
  minAgents: 2,
  options,
  async run(fleet, options) {
    let candidates: Candidate[] = [];
    for (let round = 1; round <= options.rounds; round++) {
      if (fleet.alive().length === 0) return undecided("every agent has gone dark");
      const phase = round === 1 ? "research" : "revise";
      candidates = cluster(await fleet.round({ phase, candidates }), options.tolerance);
      // Counted after the round, so that an agent gone dark cannot block the survivors.
      const alive = fleet.alive().length;
      const needed = quorumOf(alive, options);
      const leader = leaderOf(candidates, ({ backers }) => backers.length, needed);
      const otherwise = round < options.rounds ? "revise" : candidates.length > 0 ? "no_quorum" : "no_answer";
      await fleet.close(leader ? "commit" : otherwise, candidates, { alive, needed });
      if (leader) return committed(leader, { decided_by: "quorum", round, support: leader.backers.length, alive });
    }

    const [first, second] = candidates;
    if (!first) return noAnswer("no agent proposed an answer in the last round");
    const tie = second?.backers.length === first.backers.length;
    const voted = options.ballot && candidates.length > 1 ? await ballot(fleet, candidates, options) : undefined;
    return voted ?? fallBack(first, { decided_by: "plurality_fallback", tie }, options);
  },
});

async function ballot(fleet: Fleet, candidates: Candidate[], options: Options): Promise<Outcome | undefined> {
  const rankings = (await fleet.round({ phase: "ballot", candidates })).map(({ ranking = [] }) => ranking);
  const ids = candidates.map(({ id }) => id);
  const [first_choices, points] = [firstChoices(ids, rankings), borda(ids, rankings)];
  const needed = quorumOf(fleet.alive().length, options);
  const leader = leaderOf(candidates, ({ id }) => first_choices[id] ?? 0, needed);
  await fleet.close(leader ? "commit" : "no_quorum", candidates, { first_choices, borda: points, needed });
  if (leader) return committed(leader, { decided_by: "ballot", first_choices });

  const best = candidates.reduce((a, b) => ((points[b.id] ?? 0) > (points[a.id] ?? 0) ? b : a));
  const tie = candidates.some(
    (other) => other !== best && points[other.id] === points[best.id] && other.backers.length === best.backers.length,
  );
  return rankings.length > 0 ? fallBack(best, { decided_by: "ballot_borda_fallback", tie }, options) : undefined;
}

function fallBack(candidate: Candidate, detail: Outcome["detail"], { fallback, rounds }: Options): Outcome {
  return fallback === "fail" ? undecided("no quorum", { rounds }) : committed(candidate, detail);
}
