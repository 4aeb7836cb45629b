import { setTimeout as sleep } from "node:timers/promises";
import type { Wakes } from "../lib/store/wakes.js";

/** A ring can be lost, so the store is read this often without one. */
const LOOK_EVERY_MS = 1000;

/** False, at once, if `signal` fires first. */
export function rested(ms: number, signal: AbortSignal): Promise<boolean> {
  return sleep(ms, true, { signal }).catch(() => false);
}

/** Calls `look` now and after each ring, until `signal` fires. A ring during a look brings on the next. */
export async function atEachRing(wakes: Wakes, signal: AbortSignal, look: () => Promise<void>): Promise<void> {
  let bell = new AbortController();
  wakes.onRing(() => bell.abort(), signal);
  signal.addEventListener("abort", () => bell.abort());
  while (!signal.aborted) {
    bell = new AbortController();
    await look();
    await rested(LOOK_EVERY_MS, bell.signal);
  }
}
