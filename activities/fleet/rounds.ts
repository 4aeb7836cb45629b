import type { Progress, RunRef } from "../../lib/engine/contract.js";
import type { RunEvent } from "../../lib/engine/events.js";
import { chance } from "../../lib/engine/random.js";
import { faultOf, faultsOf } from "../../lib/kinds/fleet/faults.js";
import type { RoundResult } from "../../lib/kinds/fleet/model.js";
import { boardOf, fleetState } from "../../lib/kinds/fleet/queries/state.js";
import type { Round } from "../../lib/kinds/fleet/strategy.js";
import type { Attempt } from "../runtime/attempt.js";
import { mustWait, spawn } from "../runtime/children.js";
import { applyTimedFaults, dropAgents } from "./faults.js";
import { seatsFor, submissionsOf } from "./seats.js";

export async function playRound(
  attempt: Attempt<"fleet">,
  { number, round }: RunRef & { number: number; round: Round },
): Promise<Progress<RoundResult>> {
  const { store, run } = attempt;
  const key = String(number);
  const ended = await store.journal.find(run.id, "round_ended", key);
  if (ended) return { next: "done", value: { submissions: ended.submissions, alive: ended.alive } };

  const for_ms = await applyTimedFaults(attempt);
  const { children, start } = await spawn(store, run.id, `round ${key}`, async () => {
    await dropAgents(attempt, number, (fault) => fault.round !== undefined && fault.round <= number);
    const seats = seatsFor(run, await fleetState(store, run), await boardOf(store, run), number, round);
    const agents = seats.flatMap(({ spec }) => spec.seat?.agent ?? []);
    const candidates = [...(round.candidates ?? [])];
    const { phase } = round;
    await store.journal.append(run.id, { type: "round_started", key, round: number, phase, agents, candidates });
    return seats;
  });
  if (mustWait(attempt.lineage, children)) return { next: "wait", for_ms, start };

  const state = await fleetState(store, run);
  const dropped = state.agents
    .filter(({ alive }) => !alive)
    .map(({ id, tool_calls }): RunEvent => {
      const by = faultOf(faultsOf(state.setup.faults, id), "drop")?.kind;
      return { type: "dropped", key: id, round: number, after_calls: tool_calls, by };
    });
  const submissions = submissionsOf(state, number).map(({ agent, value, unit, ranking, tasks }) => {
    const lot = chance(state.setup.seed, "tie", value, unit ?? "");
    return { agent, value, unit, lot, ranking, tasks };
  });
  const alive = state.agents.flatMap((agent) => (agent.alive ? agent.id : []));
  await store.journal.append(run.id, ...dropped, { type: "round_ended", key, round: number, submissions, alive });
  // Read back, since an overlapping attempt may have ended the round first.
  return playRound(attempt, { run: run.id, number, round });
}
