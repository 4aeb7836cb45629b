import { setTimeout as sleep } from "node:timers/promises";
import { Unavailable } from "../lib/store/backend.js";
import { log } from "./log.js";

const RETRY_MS = 2000;

/** Resolves to true after `ms`, or to false as soon as `signal` fires. */
export function sleepUnlessAborted(ms: number, signal: AbortSignal): Promise<boolean> {
  return sleep(ms, true, { signal }).catch(() => false);
}

/** Tries `open` for as long as its server does not answer. Undefined if `signal` fires first. */
export async function onceUp<T>(
  open: () => Promise<T>,
  signal: AbortSignal,
  report?: (problem: string) => void,
): Promise<T | undefined> {
  let logged: string | undefined;
  do {
    try {
      return await open();
    } catch (error) {
      if (!(error instanceof Unavailable)) throw error;
      if (error.message !== logged) log(`${error.message} Trying again.`);
      logged = error.message;
      report?.(logged);
    }
  } while (await sleepUnlessAborted(RETRY_MS, signal));
  return undefined;
}
