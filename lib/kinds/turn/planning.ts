// Plan mode. The tools stay declared and their calls are refused, since caches and signed thinking are bound to them.
import type { RunEvent } from "#engine";

const ON = "Plan mode is on: edits and commands are refused. Read what you need, then answer with a plan.";
const OFF = "Plan mode is off.";

export const REFUSED_WHILE_PLANNING =
  "Refused: plan mode is on, so nothing may be changed or run. Put this step in your plan.";

/** What the agent is told when the mode changes. */
export function planningMessage(before: boolean | undefined, now: boolean | undefined): RunEvent[] {
  return Boolean(before) === Boolean(now) ? [] : [{ type: "message", from: "outlast", text: now ? ON : OFF }];
}
