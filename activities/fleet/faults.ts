import { activeMs, isClockRunning, type Run } from "#engine";
import { type Fault, faultOf, turnFaultsOf } from "../../lib/kinds/fleet/faults.js";
import { type Seat, WENT_DARK } from "../../lib/kinds/fleet/model.js";
import { fleetState } from "../../lib/kinds/fleet/queries/state.js";
import type { Attempt } from "../runtime/attempt.js";
import { faultHooks } from "../turn/faults.js";
import type { TurnHooks } from "../turn/hooks.js";
import { challengeClaim, corroborate, endorseClaim, postClaim, sendMessage } from "./board-tools.js";

const POSTING = [postClaim, endorseClaim, challengeClaim, corroborate, sendMessage].map(({ name }) => name);

/** For those of a seat's faults that any turn can meet. */
export function seatFaultHooks({ faults: all, seed, agent, round, finish }: Seat): TurnHooks {
  const faults = turnFaultsOf(all);
  return faultHooks(
    faults,
    () => ({ seed, faults, place: [agent, round], hasEffect: ({ name }) => POSTING.includes(name) }),
    finish,
  );
}

/** A victim's calls are counted across all its rounds. */
export function callsUntilDrop({ tool_calls }: Run, seat: Seat, nextTool?: string): number {
  const drop = faultOf(seat.faults, "drop");
  if (drop?.at_answer && (nextTool === "final_answer" || nextTool === "propose_answer")) return 0;
  return drop ? drop.after_calls - seat.calls_before - tool_calls : Infinity;
}

/** Drops the victims of every `dark` fault that is due, even in mid-turn. Their peers are not told. */
export async function dropAgents(
  { store, run }: Attempt<"fleet">,
  round: number | undefined,
  isDue: (fault: Extract<Fault, { kind: "dark" }>) => boolean,
): Promise<void> {
  const { setup, agents, seats } = await fleetState(store, run);
  const due = setup.faults.flatMap((fault) => (fault.kind === "dark" && isDue(fault) ? fault.victims : []));
  const victims = agents.filter(({ id, alive }) => alive && due.includes(id));
  if (victims.length === 0) return;

  const current = round ?? seats.at(-1)?.spec.seat?.round ?? 1;
  await store.journal.inTree({ run: run.id }, async (writer) => {
    for (const { id, tool_calls } of victims) {
      const event = { type: "dropped", key: id, round: current, after_calls: tool_calls, by: "dark" } as const;
      await writer.append(await writer.runs.get(run.id), event);
    }
    await writer.appendBelow(run.id, ({ spec, stopping }) =>
      !stopping && due.includes(spec.seat?.agent ?? "") ? [{ type: "stop_requested", why: WENT_DARK }] : [],
    );
  });
}

/**
 * Applies the timed faults that are due, and gives the wait until the next. A fault's time is the fleet's working time,
 * so no pause, crash or outage brings it nearer.
 */
export async function applyTimedFaults(attempt: Attempt<"fleet">): Promise<number | undefined> {
  const { store, run } = attempt;
  const { faults } = await store.journal.setupOf(run);
  const times = faults.flatMap((fault) => (fault.kind === "dark" ? (fault.after ?? []) : []));
  const elapsed = activeMs(run, Date.now());
  const isDue = (time = Infinity): boolean => time <= elapsed;
  if (times.some(isDue)) await dropAgents(attempt, undefined, ({ after }) => isDue(after));
  const coming = times.filter((time) => !isDue(time));
  return coming.length > 0 && isClockRunning(run) ? Math.ceil(Math.min(...coming) - elapsed) : undefined;
}
