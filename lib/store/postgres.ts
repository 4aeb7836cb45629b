import { setTimeout as sleep } from "node:timers/promises";
import {
  type CompiledQuery,
  type DatabaseConnection,
  DummyDriver,
  HandleEmptyInListsPlugin,
  Kysely,
  PostgresDialect,
  replaceWithNoncontingentExpression,
} from "kysely";
import pg from "pg";
import type { SqlBackend, Topic } from "./backend.js";
import { RETRY_MS, Server, TIMEOUT_MS } from "./postgres-server.js";
import { Interrupted, LockQueues, Transaction } from "./postgres-transaction.js";
import type { Database, Transact } from "./schema.js";

export { isTransient } from "./postgres-server.js";

const COALESCE_MS = 10;

/** Fails if the server cannot be reached now. Later statements wait for as long as the server is down. */
export async function openPostgres(connectionString: string, notice: (text: string) => void): Promise<SqlBackend> {
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const timeouts = { connectionTimeoutMillis: TIMEOUT_MS, query_timeout: 6 * TIMEOUT_MS, keepAlive: true };
  const pool = new pg.Pool({ connectionString, types, ...timeouts, pipeline: true, allowExitOnIdle: true });
  // The next statement finds that a connection has broken, and deals with it.
  pool.on("error", () => undefined).on("connect", (client) => client.on("error", () => undefined));
  await pool.query("select");

  const server = new Server(pool, notice);
  const queues = new LockQueues();
  const transaction: Transact = async (work, tree) => {
    const once = async () => {
      const open = new Transaction(server, await server.withRetry(() => pool.connect()), tree);
      if (tree === undefined) await open.locked;
      return open.run(() => work(databaseOn(pool, open)));
    };
    for (;;) {
      try {
        return await queues.run(tree, once);
      } catch (error) {
        if (!(error instanceof Interrupted)) throw error;
      }
    }
  };
  const send = (topic: Topic): void => void pool.query(`notify outlast_${topic}`).catch(() => undefined);
  let isDue = false;
  return {
    db: databaseOn(pool, server),
    transaction,
    close: async () => void (pool.ending || (await pool.end())),
    // Ranges of ids rely on the order of their bytes.
    columns: { id: 'text collate "C"', serial: "bigint generated always as identity", bytes: "bytea" },
    notify(topic) {
      if (topic === "wakes") return send(topic);
      if (isDue) return;
      isDue = true;
      void sleep(COALESCE_MS).then(() => {
        isDue = false;
        send(topic);
      });
    },
    subscribe: (topic, listener, signal) => void listen({ connectionString, ...timeouts }, topic, listener, signal),
    // PostgreSQL's autovacuum does this.
    shrink: async () => undefined,
  };
}

async function listen(config: pg.ClientConfig, topic: Topic, listener: () => void, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    const client = new pg.Client(config).on("notification", listener);
    const hangUp = (): void => void client.end();
    signal.addEventListener("abort", hangUp);
    await new Promise((lost) => {
      client.on("error", lost).on("end", () => lost(undefined));
      const start = async (): Promise<void> => {
        await client.connect();
        (client as pg.Client & { unref(): void }).unref();
        await client.query(`listen outlast_${topic}`);
      };
      // Writes made while disconnected sent no notification.
      start().then(listener, lost);
    });
    signal.removeEventListener("abort", hangUp);
    hangUp();
    await sleep(RETRY_MS, undefined, { ref: false });
  }
}

const PLUGINS = [new HandleEmptyInListsPlugin({ strategy: replaceWithNoncontingentExpression })];

/** Kysely only builds the statements. Its own transactions would wait for each answer before they sent the next. */
function databaseOn(pool: pg.Pool, executor: Server | Transaction): Database {
  const executeQuery = async (statement: CompiledQuery) => ({ rows: (await executor.execute(statement)).rows });
  const connection: DatabaseConnection = {
    executeQuery,
    async *streamQuery(statement) {
      yield await executeQuery(statement);
    },
  };
  const dialect = new PostgresDialect({ pool });
  dialect.createDriver = () =>
    Object.assign(new DummyDriver(), {
      acquireConnection: async () => connection,
      beginTransaction: () => Promise.reject(new Error("A transaction must be the store's, which takes its locks.")),
    });
  return new Kysely({ dialect, plugins: PLUGINS });
}
