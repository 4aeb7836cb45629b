import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "#engine";
import { hasWork } from "../../lib/client/has-work.js";
import type { Session } from "../../lib/client/session.js";

const CHECK_EVERY_MS = 1000;
const AFTER_FAILURE_MS = 15_000;

/** Starts the service whenever it is down while a run is open or a schedule exists. Returns when `signal` fires. */
export async function keepServiceUp(session: Session, signal: AbortSignal): Promise<void> {
  let problem: string | undefined;
  while (!signal.aborted) {
    try {
      if (!session.service.status().running && (await hasWork(await session.store()))) await session.service.start();
      problem = undefined;
    } catch (error) {
      if (messageOf(error) !== problem && !signal.aborted) session.notice(messageOf(error));
      problem = messageOf(error);
    }
    await sleep(problem ? AFTER_FAILURE_MS : CHECK_EVERY_MS, undefined, { signal }).catch(() => undefined);
  }
}
