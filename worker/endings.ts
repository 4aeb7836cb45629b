import { LRUCache } from "lru-cache";
import { type EndReport, reports } from "../activities/runtime/reports.js";

const MOST_REMEMBERED = 1000;

/** Reports each end once, although a late wake, such as a fleet's last, settles a run again. */
export function onEnd(listener: (run: EndReport) => void): void {
  const heard = new LRUCache<string, true>({ max: MOST_REMEMBERED });
  reports.on("ended", (run) => {
    const end = `${run.created_at} ${run.status_changes} ${run.id}`;
    if (!heard.has(end)) listener(run);
    heard.set(end, true);
  });
}
