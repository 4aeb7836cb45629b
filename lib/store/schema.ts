import { type ColumnBuilderCallback, type Generated, type Kysely, sql } from "kysely";
import { type EventType, OutlastError, type RunKind, type RunStatus, type Site } from "#engine";

export interface Rows {
  format: { version: number };
  /** `state` is the run's JSON. The other columns repeat what queries filter on. */
  runs: {
    id: string;
    kind: RunKind;
    root: string;
    conversation: string;
    /** The run whose journal this one's transcript begins with. */
    follows: string | null;
    cwd: string;
    machine: string | null;
    shared: number;
    own_worker: number;
    status: RunStatus;
    created_at: number;
    state: string;
  };
  /** An event's JSON is in `data`, or if it is long, deflated in `packed`. */
  events: {
    seq: Generated<number>;
    run: string;
    key: string | null;
    type: EventType;
    at: number;
    data: string | null;
    packed: Uint8Array | null;
  };
  blobs: { hash: string; bytes: Uint8Array };
  blob_owners: { hash: string; run: string };
  /** `state` is the JSON of a scan's `Mark`. */
  marks: { key: string; repository: string; state: string };
  /** `finding` is the JSON of a `Dismissal`, and null in the rows of format 1. */
  dismissals: { repository: string; fingerprint: string; finding: string | null };
  /** `fix` is the JSON of a `StoredFix`. */
  fixes: { repository: string; fingerprint: string; fix: string };
  /** The failures and findings that the user has taken out of the inbox. */
  cleared: { key: string };
  wakes: { seq: Generated<number>; run: string; interrupt: number; claimed_at: Generated<number> };
  /** One row, once a worker has joined a store that machines can share. */
  cluster: { id: number; queue: string; key: string | null; key_hash: string | null };
  drafts: { run: string; step: number; attempt: string; text: string };
  /** All JSON. `seen` and `found` are a watch's, and can be large. */
  schedules: { name: string; state: string; seen: string | null; found: string | null };
  /** `idle` marks a quiet beat that called no model. */
  notes: {
    id: Generated<number>;
    schedule: string;
    run: string;
    folder: string;
    status: string;
    text: string;
    cost_usd: number | null;
    read_by: string | null;
    at: number;
    idle: number;
  };
  /** One row for each task queue. See `uptime.ts`. */
  uptime: { queue: string; up_from: number; up_to: number };
  /** `counts` is JSON. See `totals.ts`. */
  totals: { run: string; counts: string };
  /** When a sweep may next send a request to a provider. */
  rates: { run: string; provider: string; free_at: number };
  leases: { holder: string; host: string; expires_at: number };
  /** `params` and `reply` are JSON. `holder` is the lease of the client that took it. */
  requests: {
    run: string;
    key: string;
    host: string;
    method: string;
    params: string;
    holder: string | null;
    reply: string | null;
  };
}

export type Database = Kysely<Rows>;

/**
 * Runs `work`, perhaps more than once, and commits once. It excludes all other transactions. With `tree`, the id of a
 * top-level run, it need exclude only those that may write to that tree, and holds its lock from its first answer on.
 */
export type Transact = <T>(work: (trx: Database) => Promise<T>, tree?: string) => Promise<T>;

/** The store, or one transaction on it, for a kind of run that keeps tables of its own. */
export interface Tables {
  db: Database;
  /** This machine, if the store is one that machines can share. */
  site: Site | undefined;
}

/** What a database calls the types of ids, of counters that it fills in, and of bytes. */
export type ColumnTypes = Record<"id" | "serial" | "bytes", string>;

const notNull: ColumnBuilderCallback = (column) => column.notNull();
const primaryKey: ColumnBuilderCallback = (column) => column.primaryKey();
const ownedByRun: ColumnBuilderCallback = (column) => column.notNull().references("runs.id").onDelete("cascade");

/** The store's format version is the number of these that it has had. Released ones never change. */
const MIGRATIONS: ReadonlyArray<(db: Database, types: ColumnTypes) => Promise<void>> = [
  async ({ schema }, types) => {
    const [id, serial, bytes] = [sql.raw(types.id), sql.raw(types.serial), sql.raw(types.bytes)];
    // Without it, SQLite gives out the number of a deleted row again.
    const counted: ColumnBuilderCallback = (column) =>
      types.serial === "integer" ? column.primaryKey().autoIncrement() : column.primaryKey();
    await schema
      .createTable("runs")
      .addColumn("id", id, primaryKey)
      .addColumn("kind", "text", notNull)
      .addColumn("root", id, notNull)
      .addColumn("conversation", id, notNull)
      .addColumn("follows", id, (column) => column.references("runs.id"))
      .addColumn("cwd", "text", notNull)
      .addColumn("machine", "text")
      .addColumn("shared", "integer", notNull)
      .addColumn("status", "text", notNull)
      .addColumn("created_at", "bigint", notNull)
      .addColumn("state", "text", notNull)
      .execute();
    await schema.createIndex("runs_by_root").on("runs").columns(["root", "status"]).execute();
    await schema.createIndex("runs_by_conversation").on("runs").column("conversation").execute();
    await schema.createIndex("runs_by_follows").on("runs").column("follows").execute();
    await schema.createIndex("runs_by_status").on("runs").column("status").execute();
    await schema
      .createTable("events")
      .addColumn("seq", serial, counted)
      .addColumn("run", id, ownedByRun)
      .addColumn("key", "text")
      .addColumn("type", "text", notNull)
      .addColumn("at", "bigint", notNull)
      .addColumn("data", "text")
      .addColumn("packed", bytes)
      .addUniqueConstraint("events_by_key", ["run", "key"])
      .execute();
    await schema.createIndex("events_in_order").on("events").columns(["run", "seq"]).execute();
    await schema
      .createTable("blobs")
      .addColumn("hash", "text", primaryKey)
      .addColumn("bytes", bytes, notNull)
      .execute();
    await schema
      .createTable("blob_owners")
      .addColumn("run", id, ownedByRun)
      .addColumn("hash", "text", notNull)
      .addPrimaryKeyConstraint("blob_owners_key", ["run", "hash"])
      .execute();
    await schema
      .createTable("marks")
      .addColumn("key", "text", primaryKey)
      .addColumn("repository", "text", notNull)
      .addColumn("state", "text", notNull)
      .execute();
    await schema
      .createTable("dismissals")
      .addColumn("repository", "text", notNull)
      .addColumn("fingerprint", "text", notNull)
      .addPrimaryKeyConstraint("dismissals_key", ["repository", "fingerprint"])
      .execute();
    await schema
      .createTable("wakes")
      .addColumn("seq", serial, counted)
      .addColumn("run", id, ownedByRun)
      .addColumn("interrupt", "integer", notNull)
      .addColumn("claimed_at", "bigint", (column) => column.notNull().defaultTo(0))
      .execute();
    await schema
      .createTable("cluster")
      .addColumn("id", "integer", primaryKey)
      .addColumn("queue", "text", notNull)
      .addColumn("key", "text")
      .addColumn("key_hash", "text")
      .execute();
    await schema
      .createTable("schedules")
      .addColumn("name", id, primaryKey)
      .addColumn("state", "text", notNull)
      .addColumn("seen", "text")
      .addColumn("found", "text")
      .execute();
    await schema
      .createTable("notes")
      .addColumn("id", serial, counted)
      .addColumn("run", id, (column) => column.notNull().unique().references("runs.id").onDelete("cascade"))
      .addColumn("schedule", "text", notNull)
      .addColumn("folder", "text", notNull)
      .addColumn("status", "text", notNull)
      .addColumn("idle", "integer", notNull)
      .addColumn("cost_usd", "double precision")
      .addColumn("at", "bigint", notNull)
      .addColumn("read_by", "text")
      .addColumn("text", "text", notNull)
      .execute();
    await schema.createIndex("notes_by_schedule").on("notes").columns(["schedule", "idle"]).execute();
    await schema.createIndex("notes_by_folder").on("notes").columns(["folder", "read_by"]).execute();
    await schema
      .createTable("leases")
      .addColumn("holder", "text", primaryKey)
      .addColumn("host", "text", notNull)
      .addColumn("expires_at", "bigint", notNull)
      .execute();
    await schema
      .createTable("requests")
      .addColumn("run", id, ownedByRun)
      .addColumn("key", "text", notNull)
      .addColumn("host", "text", notNull)
      .addColumn("method", "text", notNull)
      .addColumn("params", "text", notNull)
      .addColumn("holder", "text")
      .addColumn("reply", "text")
      .addPrimaryKeyConstraint("requests_key", ["run", "key"])
      .execute();
    await schema
      .createTable("drafts")
      .addColumn("run", id, (column) => column.primaryKey().references("runs.id").onDelete("cascade"))
      .addColumn("step", "integer", notNull)
      .addColumn("attempt", "text", notNull)
      .addColumn("text", "text", notNull)
      .execute();
  },
  ({ schema }) => schema.alterTable("dismissals").addColumn("finding", "text").execute(),
  async ({ schema }, types) => {
    await schema
      .createTable("uptime")
      .addColumn("queue", "text", primaryKey)
      .addColumn("up_from", "bigint", notNull)
      .addColumn("up_to", "bigint", notNull)
      .execute();
    await schema
      .createTable("rates")
      .addColumn("run", sql.raw(types.id), ownedByRun)
      .addColumn("provider", "text", notNull)
      .addColumn("free_at", "double precision", notNull)
      .addPrimaryKeyConstraint("rates_key", ["run", "provider"])
      .execute();
  },
  ({ schema }, types) =>
    schema
      .createTable("totals")
      .addColumn("run", sql.raw(types.id), (column) => ownedByRun(column).primaryKey())
      .addColumn("counts", "text", notNull)
      .execute(),
  ({ schema }) =>
    schema
      .createTable("fixes")
      .addColumn("repository", "text", notNull)
      .addColumn("fingerprint", "text", notNull)
      .addColumn("fix", "text", notNull)
      .addPrimaryKeyConstraint("fixes_key", ["repository", "fingerprint"])
      .execute(),
  async ({ schema }) => {
    await schema
      .alterTable("runs")
      .addColumn("own_worker", "integer", (column) => column.notNull().defaultTo(0))
      .execute();
    await schema.createTable("cleared").addColumn("key", "text", primaryKey).execute();
  },
];

export const FORMAT_VERSION = MIGRATIONS.length;

export async function migrate(
  { db, columns, transaction }: { db: Database; columns: ColumnTypes; transaction: Transact },
  path: string,
): Promise<void> {
  // An error here is ignored, because the transaction below raises it again.
  if ((await versionOf(db, path).catch(() => 0)) === FORMAT_VERSION) return;
  await transaction(async (trx) => {
    await sql`create table if not exists format (version integer not null)`.execute(trx);
    // Read again under the write lock: another process may have migrated meanwhile.
    for (const migration of MIGRATIONS.slice(await versionOf(trx, path))) await migration(trx, columns);
    await trx.deleteFrom("format").execute();
    await trx.insertInto("format").values({ version: FORMAT_VERSION }).execute();
  });
}

async function versionOf(db: Database, path: string): Promise<number> {
  const version = (await db.selectFrom("format").select("version").executeTakeFirst())?.version ?? 0;
  if (version > FORMAT_VERSION) {
    throw new OutlastError(
      `${path} has format ${version}, and this Outlast reads up to ${FORMAT_VERSION}. Upgrade Outlast.`,
    );
  }
  return version;
}
