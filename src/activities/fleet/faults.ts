// The faults that a seat suffers within its turn. Going dark ends the turn, and is in darkness.ts.
import { setTimeout as sleep } from "node:timers/promises";
import { ProviderError, ToolError } from "../../core/errors.js";
import { faultOf } from "../../core/fleet/faults.js";
import type { Seat } from "../../core/fleet/model.js";
import { chance } from "../../core/random.js";
import type { Attempt } from "../attempt.js";
import type { ToolContext } from "../tools/tool.js";

export async function sufferBeforeModel({ run, signal }: Attempt): Promise<void> {
  const { seat } = run.spec;
  if (!seat) return;
  const slow = faultOf(seat.faults, "slow");
  if (slow) await sleep(slow.delay, undefined, { signal });
  if (strikes(seat, "provider-error", run.steps, run.injected_failures ?? 0))
    throw new ProviderError("transient", "The provider failed (an injected fault).", { injected: true });
}

export function sufferBeforeTool({ run, call }: ToolContext, tool: string): void {
  const { seat } = run.spec;
  // The finishing tool is spared: its failure would be one more way of going dark.
  if (seat && tool !== seat.finish && strikes(seat, "tool-error", call)) throw new ToolError(`${tool} is unavailable.`);
}

function strikes(seat: Seat, kind: "provider-error" | "tool-error", ...keys: Array<string | number>): boolean {
  return chance(seat.seed, kind, seat.agent, seat.round, ...keys) < (faultOf(seat.faults, kind)?.rate ?? 0);
}
