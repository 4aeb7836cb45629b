import type { Database } from "./schema.js";

/** The connection was lost, and nothing of the transaction was kept. */
export class Interrupted extends Error {}

/** Holds the store's one write lock. `work` may run more than once, and commits once. */
export function transaction<T>(db: Database, work: (trx: Database) => Promise<T>): Promise<T> {
  return db
    .transaction()
    .execute(work)
    .catch((error: unknown) => (error instanceof Interrupted ? transaction(db, work) : Promise.reject(error)));
}
