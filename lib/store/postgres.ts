import { setTimeout as sleep } from "node:timers/promises";
import {
  CompiledQuery,
  type DatabaseConnection,
  type Driver,
  HandleEmptyInListsPlugin,
  Kysely,
  PostgresDialect,
  type QueryResult,
  replaceWithNoncontingentExpression,
} from "kysely";
import pg from "pg";
import { messageOf } from "#engine";
import type { SqlBackend, Topic } from "./backend.js";
import { Interrupted } from "./schema.js";

const TIMEOUT_MS = 10_000;
const RETRY_MS = 500;
const COALESCE_MS = 10;
/** A lost connection, a server that is stopping, starting or full, and a transaction that was left idle. */
const TRANSIENT = /^(08|57P|53300|25P03)/;

/**
 * Writers share one lock, as in SQLite. So what a transaction read is still true when it commits, and events commit in
 * the order of their `seq`. A machine that stalls while it holds the lock loses the lock.
 */
const BEGIN = `begin;
  set local idle_in_transaction_session_timeout = ${TIMEOUT_MS};
  select pg_advisory_xact_lock(hashtext('outlast')), pg_current_xact_id()::text as id`;

/** Fails if the server cannot be reached now. Later statements wait for as long as the server is down. */
export async function openPostgres(connectionString: string, notice: (text: string) => void): Promise<SqlBackend> {
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const timeouts = { connectionTimeoutMillis: TIMEOUT_MS, query_timeout: 6 * TIMEOUT_MS, keepAlive: true };
  const pool = new pg.Pool({ connectionString, types, ...timeouts, allowExitOnIdle: true });
  // The next statement finds that a connection has broken, and deals with it.
  pool.on("error", () => undefined).on("connect", (client) => client.on("error", () => undefined));
  await pool.query("select");

  const dialect = new PostgresDialect({ pool });
  dialect.createDriver = () => new Server(pool, notice);
  const plugins = [new HandleEmptyInListsPlugin({ strategy: replaceWithNoncontingentExpression })];
  const send = (topic: Topic): void => void pool.query(`notify outlast_${topic}`).catch(() => undefined);
  let isDue = false;
  return {
    db: new Kysely({ dialect, plugins }),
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

export function isTransient(error: unknown): boolean {
  return error instanceof pg.DatabaseError ? TRANSIENT.test(error.code ?? "") : !(error instanceof TypeError);
}

class Server implements Driver {
  private outage: Promise<void> | undefined;

  constructor(
    readonly pool: pg.Pool,
    private readonly notice: (text: string) => void,
  ) {}

  /** Retries `work` after each outage of the server. */
  async withRetry<T>(work: () => Promise<T>): Promise<T> {
    for (;;) {
      try {
        return await work();
      } catch (error) {
        if (!isTransient(error) || this.pool.ending) throw error;
        this.outage ??= this.waitUntilUp().finally(() => (this.outage = undefined));
        await this.outage;
      }
    }
  }

  private async waitUntilUp(): Promise<void> {
    for (let tries = 0; !this.pool.ending; tries++) {
      await sleep(RETRY_MS);
      const problem = await this.pool.query("select").then(
        () => undefined,
        (error: unknown) => error,
      );
      if (!problem || !isTransient(problem)) return;
      if (tries === 0) this.notice(`PostgreSQL does not answer (${messageOf(problem)}). Waiting for it.`);
    }
  }

  async init(): Promise<void> {}
  acquireConnection = async (): Promise<Connection> => new Connection(this);
  beginTransaction = (connection: Connection): Promise<void> => connection.begin();
  commitTransaction = (connection: Connection): Promise<void> => connection.commit();
  rollbackTransaction = (connection: Connection): Promise<void> => connection.rollback();
  async releaseConnection(): Promise<void> {}
  destroy = (): Promise<void> => this.pool.end();
}

/**
 * It holds one of the pool's clients only for the length of a transaction. Outside one, a statement whose answer is lost
 * is sent again, so it must have the same effect and the same result the second time.
 */
class Connection implements DatabaseConnection {
  private transaction: { client: pg.PoolClient; id: string } | undefined;

  constructor(private readonly server: Server) {}

  async executeQuery<Row>({ sql, parameters }: CompiledQuery): Promise<QueryResult<Row>> {
    const { server, transaction } = this;
    // PostgreSQL's text cannot hold a NUL. JSON has escaped its own, so this touches only drafts, notes and keys.
    const values = parameters.map((value) => (typeof value === "string" ? value.replaceAll("\0", "\uFFFD") : value));
    const { rows } = transaction
      ? await transaction.client.query(sql, values).catch((error: unknown) => {
          throw isTransient(error) ? new Interrupted() : error;
        })
      : await server.withRetry(() => server.pool.query(sql, values));
    return { rows };
  }

  async *streamQuery<Row>(query: CompiledQuery): AsyncIterableIterator<QueryResult<Row>> {
    yield await this.executeQuery<Row>(query);
  }

  async begin(): Promise<void> {
    this.transaction = await this.server.withRetry(async () => {
      const client = await this.server.pool.connect();
      const results = await client.query(BEGIN).catch((error: unknown) => {
        client.release(true);
        throw error;
      });
      return { client, id: (results as unknown as pg.QueryResult[]).at(-1)?.rows[0].id };
    });
  }

  /** If the answer to a commit is lost, the server is asked what became of it, so that no write is made twice. */
  async commit(): Promise<void> {
    const asked = CompiledQuery.raw("select pg_xact_status($1) as status", [this.transaction?.id]);
    if (await this.end("commit")) return;
    for (; ; await sleep(RETRY_MS)) {
      const status = await this.executeQuery<{ status: string }>(asked).then(
        ({ rows }) => rows[0]?.status,
        // A server that crashed has no record of a transaction that never reached its disk.
        () => "aborted",
      );
      if (status === "committed") return;
      if (status !== "in progress") throw new Interrupted();
    }
  }

  async rollback(): Promise<void> {
    await this.end("rollback");
  }

  private async end(how: "commit" | "rollback"): Promise<boolean> {
    const client = this.transaction?.client;
    this.transaction = undefined;
    const failure = await client?.query(how).then(
      () => undefined,
      (error: Error) => error,
    );
    client?.release(failure);
    if (failure && how === "commit" && !isTransient(failure)) throw failure;
    return !failure;
  }
}
