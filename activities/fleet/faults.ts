import { setTimeout as sleep } from "node:timers/promises";
import { activeMs, chance, isClockRunning, ProviderError, type Run, ToolError } from "#engine";
import { type Fault, faultOf } from "../../lib/kinds/fleet/faults.js";
import { type Seat, WENT_DARK } from "../../lib/kinds/fleet/model.js";
import { fleetState } from "../../lib/kinds/fleet/queries/state.js";
import type { Attempt } from "../runtime/attempt.js";
import type { ToolContext } from "../tools/tool.js";

export async function injectModelFault(attempt: Attempt, seat: Seat): Promise<void> {
  const { run, signal } = attempt;
  const tries = run.injected_failures ?? 0;
  const slow = faultOf(seat.faults, "slow");
  if (slow) {
    await recordFired(attempt, "slow", `${run.steps}.${tries}`);
    await sleep(slow.delay, undefined, { signal });
  }
  if (!fires(seat, "provider-error", run.steps, tries)) return;
  await recordFired(attempt, "provider-error", `${run.steps}.${tries}`);
  throw new ProviderError("transient", "The provider failed (an injected fault).", { injected: true });
}

export async function injectToolFault(context: ToolContext, seat: Seat, tool: string): Promise<void> {
  // The finishing tool is exempt: its failure would amount to dropping the agent.
  if (tool === seat.finish || !fires(seat, "tool-error", context.call)) return;
  await recordFired(context, "tool-error", context.call);
  throw new ToolError(`${tool} is unavailable.`);
}

/** A victim's calls are counted across all its rounds. */
export function callsUntilDrop({ tool_calls }: Run, seat: Seat, nextTool?: string): number {
  const drop = faultOf(seat.faults, "drop");
  if (drop?.at_answer && (nextTool === "final_answer" || nextTool === "propose_answer")) return 0;
  return drop ? drop.after_calls - seat.calls_before - tool_calls : Infinity;
}

/** Keyed by its step or call, so that a crash or a real outage does not count it twice. */
async function recordFired({ store, run }: Attempt | ToolContext, kind: Fault["kind"], at: string): Promise<void> {
  await store.journal.append(run.id, { type: "fault_fired", key: `${kind} ${at}`, kind });
}

function fires(seat: Seat, kind: "provider-error" | "tool-error", ...keys: Array<string | number>): boolean {
  return chance(seat.seed, kind, seat.agent, seat.round, ...keys) < (faultOf(seat.faults, kind)?.rate ?? 0);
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
