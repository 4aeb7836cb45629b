import { closeSync, openSync, utimesSync, watch } from "node:fs";
import { join } from "node:path";
import { sql } from "kysely";
import { messageOf, OutlastError, type Variables } from "#engine";
import { type Home, privateFolder } from "../system/home.js";
import { groupCommits } from "./group-commit.js";
import { type ColumnTypes, type Database, migrate, type Transact } from "./schema.js";
import { openSqlite, truncateLog } from "./sqlite.js";

/** Pages freed in one transaction. Running runs wait for the write lock meanwhile. */
const BATCH = 1000;

/** `changes` follows each write that a client or an activity may wait for, and `wakes` only those with work for a worker. */
export type Topic = "changes" | "wakes";

/** Everything that differs between SQLite and PostgreSQL. */
export interface SqlBackend {
  db: Database;
  transaction: Transact;
  columns: ColumnTypes;
  /** Neither of these throws: a notification only saves a reader from waiting for its next poll. */
  notify(topic: Topic): void;
  subscribe(topic: Topic, listener: () => void, signal: AbortSignal): void;
  /** Returns the space of deleted rows back to the disk. */
  shrink(): Promise<void>;
  close(): Promise<void>;
}

/** A server does not answer, which may be temporary. */
export class Unavailable extends OutlastError {}

/** Opens the database that the settings name, at the current format. */
export async function openBackend(
  home: Home,
  settings: Variables,
  notice: (text: string) => void,
): Promise<SqlBackend> {
  const url = settings.OUTLAST_DATABASE_URL;
  const name = storeName(home, settings);
  if (url && !settings.TEMPORAL_ADDRESS)
    throw new OutlastError("OUTLAST_DATABASE_URL is for a cluster. Set TEMPORAL_ADDRESS too, or unset it.");
  const postgres = url ? await import("./postgres.js") : undefined;
  try {
    const backend = url && postgres ? await postgres.openPostgres(url, notice) : openFileBackend(home, name, notice);
    await migrate(backend, name);
    return backend;
  } catch (error) {
    if (error instanceof OutlastError) throw error;
    const advice = url
      ? "Check OUTLAST_DATABASE_URL, and that the server is up."
      : "Check its permissions, or move it away to start with no runs.";
    throw new (postgres?.isTransient(error) ? Unavailable : OutlastError)(
      `${name} cannot be opened: ${messageOf(error)}. ${advice}`,
    );
  }
}

/** The file's path, or the database's address without its password. */
export function storeName(home: Home, { OUTLAST_DATABASE_URL: url }: Variables): string {
  if (!url) return join(home.data, "store.db");
  const { protocol = "", host, pathname } = URL.parse(url) ?? {};
  if (!/^postgres(ql)?:$/.test(protocol))
    throw new OutlastError(
      "OUTLAST_DATABASE_URL is not an address. Write it as postgres://USER:PASSWORD@HOST/DATABASE.",
    );
  return `postgres://${host}${pathname}`;
}

function openFileBackend(home: Home, path: string, notice: (text: string) => void): SqlBackend {
  const fileOf = (topic: Topic): string => join(home.data, `${topic}.notify`);
  privateFolder(home.data);
  for (const topic of ["changes", "wakes"] as const) closeSync(openSync(fileOf(topic), "a", 0o600));
  const db: Database = openSqlite(path, notice);
  return {
    db,
    transaction: groupCommits(db),
    close: () => db.destroy(),
    columns: { id: "text", serial: "integer", bytes: "blob" },
    notify(topic) {
      try {
        utimesSync(fileOf(topic), new Date(), new Date());
      } catch {}
    },
    subscribe(topic, listener, signal) {
      // The user's other programs can use up the system's watches.
      try {
        watch(fileOf(topic), { signal, persistent: false }, listener).on("error", listener);
      } catch {}
    },
    async shrink() {
      const { rows } = await sql<{ freelist_count: number }>`pragma freelist_count`.execute(db);
      for (let left = rows[0]?.freelist_count ?? 0; left > 0; left -= BATCH) {
        await db.transaction().execute(async (trx) => {
          // The driver steps a statement once, and each step of this one frees a page.
          for (let page = Math.min(left, BATCH); page > 0; page--) await sql`pragma incremental_vacuum(1)`.execute(trx);
        });
      }
      await truncateLog(db);
    },
  };
}
