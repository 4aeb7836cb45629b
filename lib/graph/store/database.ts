import { createHash } from "node:crypto";
import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from "@photostructure/sqlite";
import { messageOf, OutlastError } from "#engine";
import { isBusy } from "../../system/lock.js";
import { EXTRACTOR_VERSION } from "../extract/facts.js";
import { memoized } from "../memoized.js";
import { CACHE, MIGRATIONS } from "./schema.js";

export type SqlValue = string | number | Uint8Array | null;

const BUSY_TIMEOUT_MS = 60_000;
const RETRY_MS = 10;

/** The repository's one SQLite file, shared by its worktrees. It is synchronous, since a resolver reads as it goes. */
export class GraphDatabase {
  private readonly sqlite: DatabaseSyncInstance;
  private readonly statement = memoized((sql: string): StatementSyncInstance => this.sqlite.prepare(sql));

  constructor(readonly path: string) {
    this.sqlite = new DatabaseSync(path, { timeout: BUSY_TIMEOUT_MS });
    try {
      this.lock("pragma journal_mode = wal; pragma journal_size_limit = 1048576");
      if (this.format() !== MIGRATIONS.length) this.transaction(() => this.migrate());
      if (this.cacheIsStale()) this.transaction(() => this.cacheIsStale() && this.emptyCache());
    } catch (error) {
      this.close();
      if (error instanceof OutlastError) throw error;
      throw new OutlastError(
        `${path} cannot be opened: ${messageOf(error)}. It holds this repository's decisions; to start without them, move it away.`,
      );
    }
  }

  all<Row>(sql: string, ...values: SqlValue[]): Row[] {
    return this.statement(sql).all(...values) as Row[];
  }

  get<Row>(sql: string, ...values: SqlValue[]): Row | undefined {
    return this.statement(sql).get(...values) as Row | undefined;
  }

  /** For a query of one column. */
  column<Value>(sql: string, ...values: SqlValue[]): Value[] {
    return this.all<Record<string, Value>>(sql, ...values).flatMap(Object.values);
  }

  /** Reads rows as one JSON text, which crosses from SQLite several times faster than a row at a time. */
  tuples<Row>(columns: string, source: string, ...values: SqlValue[]): Row[] {
    const sql = `select json_group_array(json_array(${columns})) as json from ${source}`;
    return JSON.parse(this.get<{ json: string }>(sql, ...values)?.json ?? "[]");
  }

  /** Returns the rowid of the row that it inserted. */
  run(sql: string, ...values: SqlValue[]): number {
    return Number(this.statement(sql).run(...values).lastInsertRowid);
  }

  exec(sql: string): void {
    this.sqlite.exec(sql);
  }

  /** Takes the write lock at once: in WAL mode a transaction that read first cannot wait for it. */
  transaction<Result>(work: () => Result): Result {
    if (this.sqlite.isTransaction) return work();
    this.lock("begin immediate");
    try {
      const result = work();
      this.exec("commit");
      return result;
    } finally {
      if (this.sqlite.isTransaction) this.exec("rollback");
    }
  }

  /** Leaves users' data alone. */
  emptyCache(): void {
    this.transaction(() => {
      this.exec("create table if not exists cache_tables (name text primary key, version text not null)");
      for (const { name } of this.all<{ name: string }>("delete from cache_tables returning name")) {
        this.exec(`drop table if exists "${name}"`);
      }
      for (const [name, statements] of Object.entries(CACHE)) {
        this.exec(statements);
        this.run("insert into cache_tables values (?, ?)", name, cacheVersion());
      }
    });
  }

  bytes(): number {
    return this.column<number>("select page_count * page_size from pragma_page_count, pragma_page_size")[0] ?? 0;
  }

  close(): void {
    this.sqlite.close();
  }

  /** For a statement that takes a lock. Of two that change a new file's journal mode, SQLite fails one without waiting. */
  private lock(sql: string): void {
    for (const deadline = Date.now() + BUSY_TIMEOUT_MS; Date.now() < deadline; ) {
      try {
        this.exec(sql);
        return;
      } catch (error) {
        if (!isBusy(error)) throw error;
        Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RETRY_MS);
      }
    }
    throw new OutlastError(`Another process has been writing to ${this.path} for a minute. Try again when it is done.`);
  }

  private format(): number {
    return this.get<{ user_version: number }>("pragma user_version")?.user_version ?? 0;
  }

  private migrate(): void {
    const format = this.format();
    if (format > MIGRATIONS.length) {
      throw new OutlastError(`${this.path} has format ${format}, from a newer Outlast. Upgrade Outlast to open it.`);
    }
    for (const migration of MIGRATIONS.slice(format)) this.exec(migration);
    this.exec(`pragma user_version = ${MIGRATIONS.length}`);
  }

  private cacheIsStale(): boolean {
    if (!this.get("select 1 from sqlite_schema where name = 'cache_tables'")) return true;
    return !this.get("select 1 from cache_tables where version = ?", cacheVersion());
  }
}

function cacheVersion(): string {
  return createHash("sha1")
    .update(JSON.stringify([CACHE, EXTRACTOR_VERSION]))
    .digest("hex");
}

// The base holds a whole graph. Every other layer, a branch's or a worktree's, holds only the files whose content or
// edges differ from the base's.
export const BASE = 0;

export interface GraphLayer {
  id: number;
  /** `base`, `branch:NAME`, `commit:ID` or `worktree:ROOT`. */
  name: string;
  commit_id: string | null;
  fingerprint: string;
}

/** The blob at each path. */
export type Tree = Map<string, number>;

/** The SQL condition that a row of `files` or `edges` is visible in the layer that is bound to `?1`. */
export function visibleInLayer(row: string): string {
  const hidden = `exists (select 1 from files over_ where over_.layer = ?1 and over_.file = ${row}.file)`;
  return `${row}.layer in (${BASE}, ?1) and (${row}.layer = ?1 or not ${hidden})`;
}

export function layerNamed(db: GraphDatabase, name: string): GraphLayer | undefined {
  return db.get<GraphLayer>("select id, name, commit_id, fingerprint from layers where name = ?", name);
}

export function allLayers(db: GraphDatabase): GraphLayer[] {
  return db.all<GraphLayer>("select id, name, commit_id, fingerprint from layers order by name");
}

export function layerTree(db: GraphDatabase, layer: number): Tree {
  const source = `files join ids on ids.id = file where ${visibleInLayer("files")} and blob is not null`;
  return new Map(db.tuples<[string, number]>("node, blob", source, layer));
}

/** Leaves the layer equal to the base. */
export function clearLayer(db: GraphDatabase, layer: number): void {
  db.run("delete from files where layer = ?", layer);
  db.run("delete from edges where layer = ?", layer);
}

export function copyLayer(db: GraphDatabase, from: number, to: number): void {
  clearLayer(db, to);
  if (from === BASE) return;
  db.run("insert into files select ?, file, blob, digest, reads from files where layer = ?", to, from);
  db.run("insert into edges select ?, file, source, kind, target, guess, line from edges where layer = ?", to, from);
}
