// A step adds to one small row for each ancestor, in place of rewriting its state. Reads lay that row over the state.
import type { Run } from "#engine";
import { prepared } from "./prepared.js";
import type { Database } from "./schema.js";

/** All that a reply or a result usually changes in an ancestor. */
type Totals = Pick<
  Run,
  "total" | "total_parts" | "total_steps" | "total_calls" | "active_ms" | "counted_to" | "updated_at"
>;

function totalsOf({ total, total_parts, total_steps, total_calls, active_ms, counted_to, updated_at }: Totals): Totals {
  return { total, total_parts, total_steps, total_calls, active_ms, counted_to, updated_at };
}

/** The counts only grow, so they tell which of the row and the state was written last. */
function isAhead(totals: Totals, of: Totals): boolean {
  return totals.total_steps + totals.total_calls > of.total_steps + of.total_calls;
}

export function withTotals(run: Run, row: string | null): Run {
  const totals = row === null ? run : (JSON.parse(row) as Totals);
  return isAhead(totals, run) ? { ...run, ...totals } : run;
}

/** What must be written of an ancestor. Nothing is if only its clock moved on, which its queue's uptime records. */
export function partToSave(before: Run, after: Run): "state" | "totals" | undefined {
  if (differs({ ...after, ...totalsOf(before) }, before)) return "state";
  if (isAhead(after, before)) return "totals";
  return JSON.stringify(after.total) === JSON.stringify(before.total) ? undefined : "state";
}

/** A fold keeps the values that it does not change, so few need more than a comparison of references. */
function differs(a: Run, b: Run): boolean {
  const keys = [...Object.keys(a), ...Object.keys(b)] as Array<keyof Run>;
  return keys.some((key) => a[key] !== b[key] && JSON.stringify(a[key]) !== JSON.stringify(b[key]));
}

const putTotals = prepared((db, run: string, counts: string) =>
  db
    .insertInto("totals")
    .values({ run, counts })
    .onConflict((conflict) => conflict.column("run").doUpdateSet((eb) => ({ counts: eb.ref("excluded.counts") }))),
);

/** Returns what it wrote. */
export async function saveTotals(db: Database, run: Run): Promise<{ counts: string }> {
  const counts = JSON.stringify(totalsOf(run));
  await putTotals(db, run.id, counts);
  return { counts };
}
