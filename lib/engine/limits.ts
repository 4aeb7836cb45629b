import type { Cause, LIMITS } from "./causes.js";
import { activeMs } from "./clock.js";
import type { Halt } from "./events.js";
import { sumBy } from "./groups.js";
import { isRoot, keptTotal, type Run } from "./run.js";

/** A run and its ancestors, nearest first. The limits of each of them bind it. */
export type Lineage = readonly [Run, ...Run[]];

/**
 * The halt that keeps a run from its next model call or tool call, if one does.
 * At an ancestor's limit a run only pauses, so that raising that limit carries on the whole tree.
 */
export function limitReached(lineage: Lineage, before: "step" | "call", now: number): Halt | undefined {
  for (const run of lineage) {
    const why = ownLimit(run, before, now);
    if (why) return { status: run === lineage[0] ? "limit" : "paused", why };
  }
}

export function anyLimitReached(lineage: Lineage, now: number): Halt | undefined {
  return limitReached(lineage, "step", now) ?? limitReached(lineage, "call", now);
}

/** For work that calls neither a model nor a tool, which only time limits. */
export function timeLimitReached(lineage: Lineage, now: number): Halt | undefined {
  return wallLeft(lineage, now) <= 0 ? limitReached(lineage, "call", now) : undefined;
}

function ownLimit(run: Run, before: "step" | "call", now: number): Cause | undefined {
  const { id: resume } = run;
  // The top run's caps bound the bill. One below it is a member's allowance, which a crash must not change.
  const total = isRoot(resume) ? run.total : keptTotal(run);
  const { limits } = run.spec;
  const reached = (limit: keyof typeof LIMITS, used: number): Cause | undefined => {
    const value = limits[limit];
    return value && used >= value ? { code: "limit", limit, value, resume } : undefined;
  };
  const wall = reached("max_wall_ms", activeMs(run, now));
  if (before === "call") return wall ?? reached("max_tool_calls", run.total_calls);
  const spent =
    wall ?? reached("max_steps", run.total_steps) ?? reached("max_tokens", total.input_tokens + total.output_tokens);
  if (spent || !limits.max_cost_usd) return spent;
  if (total.cost_usd === null) return { code: "cost_unknown", cap: limits.max_cost_usd, advice: "cap_steps", resume };
  return reached("max_cost_usd", total.cost_usd);
}

export function wallLeft(lineage: Lineage, now: number): number {
  return Math.min(...lineage.map((run) => (run.spec.limits.max_wall_ms ?? Infinity) - activeMs(run, now)));
}

export function callsLeft(lineage: Lineage): number {
  return Math.min(...lineage.map((run) => (run.spec.limits.max_tool_calls ?? Infinity) - run.total_calls));
}

/** Assumed where the window is not known, as for another harness's model. */
const MODEST_WINDOW = 24_000;
/** Room for a few lines, and the notice that says where the rest is. */
const MIN_RESULT_CHARACTERS = 400;

/** The most characters of one tool result, so that a few of them never fill a small window. */
export function resultBudget(window: number = MODEST_WINDOW): number {
  return Math.min(30_000, Math.max(1500, Math.floor(window / 16) * 4));
}

/**
 * The most characters of each result of a reply that calls these tools. A view gets more, since a file read in pieces
 * costs a request for each. Together they take at most 40% of the window, at four characters to a token.
 */
export function replyBudgets(tools: readonly string[], window = MODEST_WINDOW): { budget: number; viewBudget: number } {
  const result = resultBudget(window);
  const view = Math.max(result, Math.min(100_000, (window - 16_000) * 0.9));
  const wanted = sumBy(tools, (tool) => (tool === "view_file" ? view : result));
  const share = (most: number): number =>
    Math.max(MIN_RESULT_CHARACTERS, Math.floor(most * Math.min(1, (window * 1.6) / wanted)));
  return { budget: share(result), viewBudget: share(view) };
}

/** `setTimeout` fires immediately for a longer delay. */
export const MAX_TIMER_MS = 2 ** 31 - 1;
