// Replies that arrive together would fill the worker's thread, while the steps that follow the first of them waited.
// Their next requests would then leave together, and so on at every step. Spaced out once, they stay apart.

import { setImmediate, setTimeout as sleep } from "node:timers/promises";

const MAX_DELAY_MS = 50;
/** Of the time that the model took. Replies that come back at once would bunch again, so a delay would be wasted. */
const MAX_DELAY_SHARE = 0.02;
const MIN_TIMER_MS = 1;

let free: Promise<unknown> = Promise.resolve();

/** Resolves for one caller at a time. After each, other work gets as much of the thread as that caller took. */
export function stagger(modelMs: number): Promise<unknown> {
  if (modelMs * MAX_DELAY_SHARE < MIN_TIMER_MS) return Promise.resolve();
  const admitted = free;
  free = admitted.then(async () => {
    const began = performance.now();
    await setImmediate();
    await sleep(Math.min(performance.now() - began, modelMs * MAX_DELAY_SHARE, MAX_DELAY_MS));
  });
  return admitted;
}
