// A worker extends one row each second, in place of rewriting every run that is at work. Reads add it to a run's clock.
import { sql } from "kysely";
import { countedTo, isClockRunning, MAX_SPAN_MS, type Run } from "#engine";
import type { Tables } from "./schema.js";

/** The latest span in which a queue's workers were up without a gap. Null if they have never had a run at work. */
export interface Uptime {
  up_from: number | null;
  up_to: number | null;
}

/** Joins a run's row to its queue's uptime. */
export const IS_QUEUE_OF_RUN = sql<boolean>`queue = case when shared = 1 then 'shared' else coalesce(machine, 'local') end`;

/** The run, with its working time counted to the end of the uptime. */
export function withUptime(run: Run, { up_from, up_to }: Uptime): Run {
  // The system's clock may have been set back.
  const to = Math.min(up_to ?? 0, Date.now());
  const ms = to - Math.max(up_from ?? 0, countedTo(run));
  return ms > 0 && isClockRunning(run) ? { ...run, active_ms: run.active_ms + ms, counted_to: to } : run;
}

/** Extends the uptime of the shared queue, or of this machine's, to now. False after a gap, which it must not span. */
export async function extendUptime({ db, site }: Tables, shared: boolean): Promise<boolean> {
  const now = Date.now();
  const extended = await db
    .updateTable("uptime")
    .set({ up_to: sql`case when up_to > ${now} then up_to else ${now} end` })
    .where("queue", "=", queueOf(site, shared))
    .where((eb) => eb.between("up_to", now - MAX_SPAN_MS, now + MAX_SPAN_MS))
    .returning("queue")
    .execute();
  return extended.length > 0;
}

/** The transaction must also have saved the queue's runs, or they would lose what the last uptime added to them. */
export async function restartUptime({ db, site }: Tables, shared: boolean, now: number): Promise<void> {
  const span = { up_from: now, up_to: now };
  const insert = db.insertInto("uptime").values({ queue: queueOf(site, shared), ...span });
  await insert.onConflict((conflict) => conflict.column("queue").doUpdateSet(span)).execute();
}

function queueOf(site: Tables["site"], shared: boolean): string {
  return shared ? "shared" : (site?.machine ?? "local");
}
