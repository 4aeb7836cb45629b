import { type Lineage, MAX_TIMER_MS, TICK_MS, wallLeft } from "#engine";
import type { Store } from "../../lib/store/store.js";

/** So that a clock which has stopped just short of its limit is not read in a busy loop. */
const MIN_WAIT_MS = TICK_MS / 10;

/**
 * Calls `onLimit` once the run or one above it has used up its working time, unless the function that this gives is
 * called first. A timer also counts gaps, so it only says when to read the clocks again.
 */
export function atTimeLimit(store: Store, lineage: Lineage, onLimit: () => void): () => void {
  let timer: NodeJS.Timeout | undefined;
  let isCleared = false;
  const lookIn = (ms: number): void => {
    if (!isCleared && ms < MAX_TIMER_MS) timer = setTimeout(look, ms + 1);
  };
  const look = async (): Promise<void> => {
    const left = await store.runs.lineage(lineage[0].id).then(
      (fresh) => wallLeft(fresh, Date.now()),
      () => TICK_MS,
    );
    if (left > 0) lookIn(Math.max(left, MIN_WAIT_MS));
    else if (!isCleared) onLimit();
  };
  lookIn(wallLeft(lineage, Date.now()));
  return () => {
    isCleared = true;
    clearTimeout(timer);
  };
}
