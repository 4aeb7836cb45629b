import { rm } from "node:fs/promises";
import type { Store } from "../lib/store/store.js";
import { findLeftovers } from "../lib/system/leftovers.js";
import { logFailure } from "./log.js";
import { sleepUnlessAborted } from "./sleep.js";

const EVERY_MS = 60_000;

/** Removes what a killed process left, and what a shared run that ended on another machine had on this one. */
export async function cleanUpLeftovers({ home, runs }: Store, signal: AbortSignal): Promise<void> {
  const cleanUp = async (settledMs?: number): Promise<void> => {
    const open = (await runs.open()).map(({ id }) => id);
    for (const path of findLeftovers(home, open, settledMs)) await rm(path, { recursive: true, force: true });
  };
  const failed = logFailure("Could not clean up");
  // A run that ended just before the previous worker died is not settled yet, and needs its files for that.
  await cleanUp(Infinity).catch(failed);
  while (await sleepUnlessAborted(EVERY_MS, signal)) await cleanUp().catch(failed);
}
