import { answerText } from "#engine";
import { roundsOf } from "../../../lib/kinds/fleet/queries/rounds.js";
import type { Store } from "../../../lib/store/store.js";
import { label } from "../../render/text.js";
import type { RunScreen } from "./schemas.js";

export async function roundFigures(store: Store, fleet: string): Promise<RunScreen["rounds"]> {
  return (await roundsOf(store, fleet)).map(({ round, phase, agents, alive = agents, decision = "", ...played }) => ({
    title: label(`Round ${round}: ${phase}`),
    decision: label(decision.replaceAll("_", " ")),
    dropped: agents.filter((agent) => !alive.includes(agent)),
    votes: (played.clusters ?? []).map((cluster) => ({
      answer: label(answerText(cluster), 200),
      count: played.first_choices?.[cluster.id] ?? cluster.backers.length,
      agents: played.first_choices ? [] : cluster.backers,
    })),
  }));
}
