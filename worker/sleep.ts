import { setTimeout as sleep } from "node:timers/promises";

/** False, at once, if `signal` fires first. */
export function sleepUnlessAborted(ms: number, signal: AbortSignal): Promise<boolean> {
  return sleep(ms, true, { signal }).catch(() => false);
}
