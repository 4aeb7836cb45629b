import type { Store } from "../../../store/store.js";
import type { FleetPayloads } from "../model.js";

/** A round that is being played has no `submissions` or `decision` yet. */
export interface RoundView
  extends Pick<FleetPayloads["round_started"], "round" | "phase" | "agents">,
    Partial<Pick<FleetPayloads["round_ended"], "submissions" | "alive">>,
    Partial<Pick<FleetPayloads["round_closed"], "decision" | "clusters">> {
  /** Of a ballot: the votes for each cluster, by its id. */
  first_choices?: Record<string, number>;
}

export async function roundsOf({ journal }: Store, fleet: string): Promise<RoundView[]> {
  const [started, ended, closed] = await Promise.all([
    journal.all(fleet, "round_started"),
    journal.all(fleet, "round_ended"),
    journal.all(fleet, "round_closed"),
  ]);
  return started.map(({ round, phase, agents }) => {
    const { submissions, alive } = ended.find((event) => event.round === round) ?? {};
    const { decision, clusters, detail } = closed.findLast((event) => event.round === round) ?? {};
    const first_choices = detail?.first_choices as RoundView["first_choices"];
    return { round, phase, agents, submissions, alive, decision, clusters, first_choices };
  });
}
