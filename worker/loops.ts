import { setTimeout as sleep } from "node:timers/promises";

/** False, at once, if `signal` fires first. */
export function rested(ms: number, signal: AbortSignal): Promise<boolean> {
  return sleep(ms, true, { signal }).catch(() => false);
}
