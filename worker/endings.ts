import { LRUCache } from "lru-cache";
import { type EndReport, reports } from "../activities/runtime/reports.js";

const MAX_REMEMBERED = 1000;

/** Reports each end once, although a late wake, such as a fleet's last, settles a run again. */
export function onEnd(listener: (run: EndReport) => void): void {
  const seen = new LRUCache<string, true>({ max: MAX_REMEMBERED });
  reports.on("ended", (run) => {
    const end = `${run.created_at} ${run.status_changes} ${run.id}`;
    if (!seen.has(end)) listener(run);
    seen.set(end, true);
  });
}
