// Working time is what a live worker saw pass. Gaps of any cause are subtracted here, at the next write.

import type { RunState } from "./run.js";

/** How often a worker notes that its runs are running. */
export const TICK_MS = 1000;

/** Over a longer span with no tick and no event, the machine slept, or the worker, the store or Temporal was down. */
export const MAX_SPAN_MS = 3 * TICK_MS;

/** The part of a span between two ticks that was working time. */
export function awakeMs(span: number): number {
  return span > MAX_SPAN_MS ? 0 : Math.max(0, span);
}

/** The clock stops while the run waits for a person or a provider, or one under it does and nothing else is at work. */
export function isClockRunning(run: RunState): boolean {
  if (run.status !== "running" || run.outage) return false;
  return !(run.waiting_below || run.outages_below) || Boolean(run.working_children) || run.open_delegations === 0;
}

/** A child that waits for a slot in its queue is not at work. */
export function isAtWork(run: RunState): boolean {
  return isClockRunning(run) && !(run.spec.queue && !run.briefed && !run.launch && run.steps === 0);
}

export function activeMs(run: RunState, now: number): number {
  return run.active_ms + (isClockRunning(run) ? awakeMs(now - countedTo(run)) : 0);
}

export function countedTo(run: RunState): number {
  return run.counted_to ?? run.updated_at;
}

export function tick(run: RunState, now: number): Pick<RunState, "active_ms" | "counted_to"> {
  // Another worker's clock may be a little ahead. Going back to this one's would count the difference twice.
  const isBehind = awakeMs(countedTo(run) - now) > 0;
  return { active_ms: activeMs(run, now), counted_to: isBehind ? countedTo(run) : now };
}
