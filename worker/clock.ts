import { countedTo, isClockRunning, TICK_MS } from "../lib/engine/clock.js";
import type { Run } from "../lib/engine/run.js";
import type { Store } from "../lib/store/store.js";
import type { Probe } from "./health.js";
import { logFailure } from "./log.js";
import { activeOn, type Queue } from "./queues.js";
import { sleepUnlessAborted } from "./sleep.js";

/** Adds to the working time of the queue's runs, for as long as this worker could do their work. */
export async function countWorkingTime(store: Store, queue: Queue, probe: Probe, signal: AbortSignal): Promise<void> {
  const isDue = (run: Run): boolean => isClockRunning(run) && Date.now() - countedTo(run) >= TICK_MS / 2;
  const pass = async (): Promise<void> => {
    const due = (await activeOn(store, queue)).filter(isDue).map(({ id }) => id);
    if (due.length > 0 && !(await probe())) await store.journal.transact((writer) => writer.tick(due));
  };
  while (await sleepUnlessAborted(TICK_MS, signal)) await pass().catch(logFailure("Could not count working time"));
}
