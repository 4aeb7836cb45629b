// The faults that a seat suffers within its turn. Going dark ends the turn, and is in darkness.ts.

import { setTimeout as sleep } from "node:timers/promises";
import { ProviderError, ToolError } from "../../lib/engine/errors.js";
import { chance } from "../../lib/engine/random.js";
import type { Run } from "../../lib/engine/run.js";
import { type Fault, faultOf } from "../../lib/kinds/fleet/faults.js";
import type { Seat } from "../../lib/kinds/fleet/model.js";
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
  if (!strikes(seat, "provider-error", run.steps, tries)) return;
  await recordFired(attempt, "provider-error", `${run.steps}.${tries}`);
  throw new ProviderError("transient", "The provider failed (an injected fault).", { injected: true });
}

export async function injectToolFault(context: ToolContext, seat: Seat, tool: string): Promise<void> {
  // The finishing tool is spared: its failure would be one more way of going dark.
  if (tool === seat.finish || !strikes(seat, "tool-error", context.call)) return;
  await recordFired(context, "tool-error", context.call);
  throw new ToolError(`${tool} is unavailable.`);
}

/** A victim's calls are counted across all its rounds. */
export function callsUntilDrop({ tool_calls }: Run, seat: Seat, nextTool?: string): number {
  const drop = faultOf(seat.faults, "drop");
  if (drop?.at_answer && (nextTool === "final_answer" || nextTool === "propose_answer")) return 0;
  return drop ? drop.after_calls - seat.calls_before - tool_calls : Infinity;
}

/** Keyed by its place, so that a crash or a real outage does not count it twice. */
async function recordFired(
  { store, run }: Pick<Attempt, "store" | "run">,
  kind: Fault["kind"],
  place: string,
): Promise<void> {
  await store.journal.append(run.id, { type: "fault_fired", key: `${kind} ${place}`, kind });
}

function strikes(seat: Seat, kind: "provider-error" | "tool-error", ...keys: Array<string | number>): boolean {
  return chance(seat.seed, kind, seat.agent, seat.round, ...keys) < (faultOf(seat.faults, kind)?.rate ?? 0);
}
