import { activeMs } from "./clock.js";
import { formatDuration } from "./duration.js";
import type { Halt } from "./events.js";
import type { Run } from "./run.js";
import { plural } from "./text.js";
import { formatCost } from "./usage.js";

/** A run and its ancestors, nearest first. The limits of each of them bind it. */
export type Lineage = readonly [Run, ...Run[]];

/**
 * The halt that keeps a run from its next model call or tool call, if one does.
 * At an ancestor's limit a run only pauses, so that raising that limit carries on the whole tree.
 */
export function limitReached(lineage: Lineage, before: "step" | "call", now: number): Halt | undefined {
  const halts = lineage.flatMap((run): Halt[] => {
    const cause = ownLimit(run, before, now);
    return cause ? [{ status: run === lineage[0] ? "limit" : "paused", cause }] : [];
  });
  return halts[0];
}

function ownLimit(run: Run, before: "step" | "call", now: number): string | undefined {
  const { max_steps, max_tool_calls, max_cost_usd, max_wall_ms, max_tokens } = run.spec.limits;
  const reached = (limit: string, flag: string): string =>
    `Reached the limit of ${limit}. Raise it with \`outlast resume ${run.id} ${flag}\`.`;

  if (max_wall_ms && wallLeft([run], now) <= 0) return reached(formatDuration(max_wall_ms), "--max-wall TIME");
  if (before === "call") {
    const spent = max_tool_calls && run.total_calls >= max_tool_calls;
    return spent ? reached(plural(max_tool_calls, "tool call"), "--max-tool-calls N") : undefined;
  }
  if (max_steps && run.total_steps >= max_steps) return reached(plural(max_steps, "step"), "--max-steps N");
  if (max_tokens && run.total.input_tokens + run.total.output_tokens >= max_tokens)
    return reached(plural(max_tokens, "token"), "--max-tokens N");
  if (!max_cost_usd) return undefined;
  if (run.total.cost_usd === null)
    return `A reply came with no usage or no price, so the cost is unknown and the cap of ${formatCost(max_cost_usd)} cannot be kept. Cap its steps instead with \`outlast resume ${run.id} --max-cost auto --max-steps N\`.`;
  return run.total.cost_usd >= max_cost_usd ? reached(formatCost(max_cost_usd), "--max-cost USD") : undefined;
}

export function wallLeft(lineage: Lineage, now: number): number {
  return Math.min(...lineage.map((run) => (run.spec.limits.max_wall_ms ?? Infinity) - activeMs(run, now)));
}

export function callsLeft(lineage: Lineage): number {
  return Math.min(...lineage.map((run) => (run.spec.limits.max_tool_calls ?? Infinity) - run.total_calls));
}

/** The most characters of one tool result, so that a few of them never fill a small window. */
export function resultBudget(window: number): number {
  return Math.min(6000, Math.max(1500, Math.floor(window / 16) * 4));
}

/** A timer that is set for longer fires at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;
