import { setTimeout as sleep } from "node:timers/promises";
import { DatabaseSync, type DatabaseSyncInstance } from "@photostructure/sqlite";
import {
  CompiledQuery,
  type DatabaseConnection,
  Kysely,
  type QueryResult,
  type SqliteDatabase,
  SqliteDialect,
  SqliteDriver,
  type SqliteStatement,
  sql,
} from "kysely";
import { isBusy } from "../system/lock.js";

const MAX_RETRY_MS = 25;
const NOTICE_AFTER_MS = 10_000;
const MAX_TRUNCATE_TRIES = 400;
const INCREMENTAL = 2;

/**
 * Waits for a lock on a timer, for as long as it is held. SQLite's own wait blocks the thread, which may be the very one
 * that has to release the lock, and gives up on a holder that is only suspended. A statement that found the file busy
 * did nothing, so it is safe to repeat.
 */
class WaitingConnection implements DatabaseConnection {
  constructor(
    private readonly connection: DatabaseConnection,
    private readonly onLongWait: () => void,
  ) {}

  async executeQuery<Row>(query: CompiledQuery): Promise<QueryResult<Row>> {
    for (let tries = 1, noticeAt = Date.now() + NOTICE_AFTER_MS; ; tries++) {
      try {
        return await this.connection.executeQuery<Row>(query);
      } catch (error) {
        if (!isBusy(error)) throw error;
      }
      if (Date.now() > noticeAt) {
        noticeAt = Infinity;
        this.onLongWait();
      }
      await sleep(Math.min(tries, MAX_RETRY_MS));
    }
  }

  async *streamQuery<Row>(query: CompiledQuery): AsyncIterableIterator<QueryResult<Row>> {
    yield await this.executeQuery<Row>(query);
  }
}

class WaitingDriver extends SqliteDriver {
  constructor(
    database: SqliteDatabase,
    private readonly onLongWait: () => void,
  ) {
    super({ database, onCreateConnection: (connection) => configure(new WaitingConnection(connection, onLongWait)) });
  }

  override async acquireConnection(): Promise<DatabaseConnection> {
    return new WaitingConnection(await super.acquireConnection(), this.onLongWait);
  }

  /** Takes the write lock at once: in WAL mode a transaction that read first cannot wait for it. */
  override async beginTransaction(connection: DatabaseConnection): Promise<void> {
    await connection.executeQuery(CompiledQuery.raw("begin immediate"));
  }

  /** SQLite rolls back by itself when the disk is full; a second rollback would fail and hide that cause. */
  override async rollbackTransaction(connection: DatabaseConnection): Promise<void> {
    await super.rollbackTransaction(connection).catch(() => undefined);
  }
}

/** `notice` is called when a wait for the lock gets long. */
export function openSqlite<Schema>(path: string, notice: (text: string) => void = () => {}): Kysely<Schema> {
  const database = adapt(new DatabaseSync(path, { timeout: 0 }));
  const dialect = new SqliteDialect({ database });
  dialect.createDriver = () =>
    new WaitingDriver(database, () => notice(`Another process is writing to ${path}. Waiting for it.`));
  return new Kysely<Schema>({ dialect });
}

/** Empties the write-ahead log, unless others keep it in use for 10 seconds. */
export async function truncateLog<Schema>(db: Kysely<Schema>): Promise<void> {
  for (let tries = 0; tries < MAX_TRUNCATE_TRIES; tries++) {
    const { rows } = await sql<{ busy: number }>`pragma wal_checkpoint(truncate)`.execute(db);
    if (!rows[0]?.busy) return;
    await sleep(MAX_RETRY_MS);
  }
}

async function configure(connection: DatabaseConnection): Promise<void> {
  const pragma = (text: string) =>
    connection.executeQuery<Record<string, unknown>>(CompiledQuery.raw(`pragma ${text}`));
  // Setting it takes the write lock, which a command that only reads should not wait for.
  if ((await pragma("auto_vacuum")).rows[0]?.auto_vacuum !== INCREMENTAL) await pragma("auto_vacuum = incremental");
  await pragma("journal_mode = wal");
  // FULL, because an intent must survive a power cut if the effect that followed it does.
  await pragma("synchronous = full");
  // On macOS, a plain fsync leaves the data in the drive's cache.
  await pragma("fullfsync = on");
  await pragma("journal_size_limit = 1048576");
  await pragma("wal_autocheckpoint = 256");
}

function adapt(sqlite: DatabaseSyncInstance): SqliteDatabase {
  const prepared = new Map<string, SqliteStatement>();
  const prepare = (sql: string): SqliteStatement => {
    const statement = sqlite.prepare(sql);
    return {
      reader: statement.columns().length > 0,
      all: (values) => statement.all(...values),
      run: (values) => statement.run(...values),
      iterate: (values) => statement.iterate(...values),
    };
  };
  return {
    close: () => sqlite.close(),
    prepare(sql) {
      const statement = prepared.get(sql) ?? prepare(sql);
      prepared.set(sql, statement);
      return statement;
    },
  };
}
