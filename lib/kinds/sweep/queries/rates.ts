import { sql } from "kysely";
import type { Tables } from "../../../store/schema.js";

/**
 * Takes the next free time for one of a sweep's requests to a provider, and keeps `spacingMs` after it free. One
 * statement does both, so no two workers get the same time. If it is sent twice, one time goes unused.
 */
export async function reserveRequest(
  { db }: Tables,
  run: string,
  provider: string,
  spacingMs: number,
): Promise<number> {
  const now = Date.now();
  const later = sql<number>`case when rates.free_at > ${now} then rates.free_at else ${now} end + ${spacingMs}`;
  const { free_at } = await db
    .insertInto("rates")
    .values({ run, provider, free_at: now + spacingMs })
    .onConflict((conflict) => conflict.columns(["run", "provider"]).doUpdateSet({ free_at: later }))
    .returning("free_at")
    .executeTakeFirstOrThrow();
  return free_at - spacingMs;
}
