import { answerText } from "#engine";
import type { Store } from "../../../lib/store/store.js";
import { label } from "../../render/text.js";
import type { RunScreen } from "./schemas.js";

export async function roundsOf({ journal }: Store, fleet: string): Promise<RunScreen["rounds"]> {
  const [started, closed, dropped] = await Promise.all([
    journal.all(fleet, "round_started"),
    journal.all(fleet, "round_closed"),
    journal.all(fleet, "dropped"),
  ]);
  return started.map(({ round, phase }) => {
    const { decision = "", clusters = [], detail = {} } = closed.find((each) => each.round === round) ?? {};
    const votes = detail.first_choices as Record<string, number> | undefined;
    return {
      title: label(`Round ${round}: ${phase}`),
      decision: label(decision.replaceAll("_", " ")),
      dropped: dropped.flatMap((drop) => (drop.round === round ? drop.key : [])),
      votes: clusters.map((cluster) => ({
        answer: label(answerText(cluster), 200),
        count: votes?.[cluster.id] ?? cluster.backers.length,
        agents: votes ? [] : cluster.backers,
      })),
    };
  });
}
