import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { OutlastError } from "#engine";
import { type Home, privateFolder } from "../home.js";
import { type Release, tryLock, trySharedLock } from "../lock.js";

const POLL_MS = 20;
const TIMEOUT_MS = 30_000;

/** For work that stores objects, which no ref keeps until it is done. Any number may do so at once. */
export function whileStoring<T>(home: Home, work: () => Promise<T>): Promise<T> {
  return withLock(() => trySharedLock(lockOf(home, "checkpoints")), work);
}

/** For work that deletes the objects that no ref keeps. */
export function whilePruning<T>(home: Home, work: () => Promise<T>): Promise<T> {
  // While it waits, no new snapshot begins, so a busy service cannot starve it.
  const take = (): Release | undefined => tryLock(lockOf(home, "checkpoints"), 1000);
  return withLock(take, work, "a checkpoint is still being taken");
}

/** For an undo, a redo, or the removal of what an undo has kept. */
export function whileRestoring<T>(home: Home, work: () => Promise<T>): Promise<T> {
  return withLock(() => tryLock(lockOf(home, "undo")), work, "another undo or redo is still at work");
}

function lockOf(home: Home, name: string): string {
  return join(privateFolder(home.data), `${name}.lock`);
}

/** With no `obstacle` to report, it waits for as long as it takes. */
async function withLock<T>(take: () => Release | undefined, work: () => Promise<T>, obstacle?: string): Promise<T> {
  const deadline = Date.now() + TIMEOUT_MS;
  let release = take();
  for (; !release; release = take()) {
    if (obstacle && Date.now() > deadline) throw new OutlastError(`Try again later: ${obstacle}.`);
    await sleep(POLL_MS);
  }
  try {
    return await work();
  } finally {
    release();
  }
}
