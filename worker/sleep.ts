import { setTimeout as sleep } from "node:timers/promises";

/** Resolves to true after `ms`, or to false as soon as `signal` fires. */
export function sleepUnlessAborted(ms: number, signal: AbortSignal): Promise<boolean> {
  return sleep(ms, true, { signal }).catch(() => false);
}
