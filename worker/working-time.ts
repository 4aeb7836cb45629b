import { isClockRunning, TICK_MS } from "#engine";
import type { Store } from "../lib/store/store.js";
import { extendUptime, restartUptime } from "../lib/store/uptime.js";
import type { Probe } from "./health.js";
import { logFailure } from "./log.js";
import { activeOn, type Queue } from "./queues.js";
import { sleepUnlessAborted } from "./sleep.js";

/** Adds to the working time of the queue's runs, for as long as this worker could do their work. */
export async function countWorkingTime(store: Store, queue: Queue, probe: Probe, signal: AbortSignal): Promise<void> {
  const pass = async (): Promise<void> => {
    if ((await activeOn(store, queue)).some(isClockRunning) && !(await probe())) await recordUptime(store, queue);
  };
  while (await sleepUnlessAborted(TICK_MS, signal)) await pass().catch(logFailure("Could not count working time"));
}

/** Runs are rewritten only after a gap. */
export async function recordUptime(store: Store, queue: Pick<Queue, "shared">): Promise<void> {
  if (await extendUptime(store, queue.shared)) return;
  await store.journal.transact(async (writer) => {
    // Another worker may have got here first.
    if (await extendUptime(writer, queue.shared)) return;
    const runs = (await activeOn(writer, queue)).filter(isClockRunning);
    const now = Date.now();
    await writer.tick(runs, now);
    await restartUptime(writer, queue.shared, now);
  });
}
