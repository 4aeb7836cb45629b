import { hash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { CompiledQuery } from "kysely";
import type pg from "pg";
import { isTransient, RETRY_MS, type Server, send, TIMEOUT_MS } from "./postgres-server.js";

const WRITES = ["InsertQueryNode", "UpdateQueryNode", "DeleteQueryNode"];

/** The connection was lost, and nothing of the transaction was kept. */
export class Interrupted extends Error {}

/**
 * A tree's transaction shares the store's lock and then takes the tree's. Any other takes the store's lock for itself.
 * Nothing takes a second tree's lock, so these cannot deadlock. A machine that stalls while it holds a lock loses it.
 */
function beginning(tree: string | undefined): string {
  const locks =
    tree === undefined
      ? "select pg_advisory_xact_lock(hashtext('outlast'))"
      : `select pg_advisory_xact_lock_shared(hashtext('outlast'));
         select pg_advisory_xact_lock(hashtext('outlast'), ${hash("sha256", tree, "buffer").readInt32BE() >> 1})`;
  // At a stricter level, reads would see the store as it was before the wait for the lock.
  return `begin isolation level read committed;
    set local idle_in_transaction_session_timeout = ${TIMEOUT_MS};
    ${locks};
    select pg_current_xact_id()::text as id`;
}

/**
 * Only a statement that returns rows is waited for. The server runs them all in order, and after a failure runs no more
 * and does not commit. So the locks travel with the first reads, and the writes with the commit.
 */
export class Transaction {
  /** Resolves once the locks are held, or the transaction has failed. */
  readonly locked: Promise<unknown>;
  private id: string | undefined;
  /** The first. Later ones only follow from it. */
  private failure: unknown;

  constructor(
    private readonly server: Server,
    private readonly client: pg.PoolClient,
    tree: string | undefined,
  ) {
    this.locked = this.watch(client.query(beginning(tree))).then((results) => {
      this.id = (results as pg.QueryResult[] | undefined)?.at(-1)?.rows[0].id;
    });
  }

  async execute(statement: CompiledQuery): Promise<Pick<pg.QueryResult, "rows">> {
    this.throwIfFailed();
    const answer = this.watch(send(this.client, statement));
    const { query } = statement;
    if (WRITES.includes(query.kind) && !("returning" in query && query.returning)) return { rows: [] };
    const rows = (await answer)?.rows ?? [];
    this.throwIfFailed();
    return { rows };
  }

  /** Commits what `work` wrote, or rolls it back. The connection then returns to the pool. */
  async run<T>(work: () => Promise<T>): Promise<T> {
    let result: T;
    try {
      this.throwIfFailed();
      result = await work();
      // A commit may be sent only when its id is known, in case the answer is lost.
      await this.locked;
      this.throwIfFailed();
    } catch (error) {
      await this.end("rollback");
      throw error;
    }
    if (await this.end("commit")) return result;
    const { failure } = this;
    if (!isTransient(failure)) throw failure;
    if (await this.hasCommitted()) return result;
    throw new Interrupted();
  }

  /** Says whether every statement succeeded. */
  private async end(how: "commit" | "rollback"): Promise<boolean> {
    await this.watch(this.client.query(how));
    this.client.release(Boolean(this.failure));
    return !this.failure;
  }

  /** The server is asked what became of a commit whose answer was lost, so that no write is made twice. */
  private async hasCommitted(): Promise<boolean> {
    const asked = CompiledQuery.raw("select pg_xact_status($1) as status", [this.id]);
    for (; ; await sleep(RETRY_MS)) {
      const status = await this.server.execute(asked).then(
        ({ rows }) => rows[0]?.status,
        // A server that crashed has no record of a transaction that never reached its disk.
        () => "aborted",
      );
      if (status !== "in progress") return status === "committed";
    }
  }

  private watch<T>(answer: Promise<T>): Promise<T | undefined> {
    return answer.catch((error: unknown) => {
      this.failure ??= error;
      return undefined;
    });
  }

  private throwIfFailed(): void {
    if (this.failure) throw isTransient(this.failure) ? new Interrupted() : this.failure;
  }
}

/** One holds a lock and one waits for it at the server, so that it passes on without a round trip. */
const MAX_AT_SERVER = 2;

/** The rest of a lock's transactions wait here, or one busy tree would take all the pool's connections. */
export class LockQueues {
  private readonly queues = new Map<string | undefined, { admitted: number; waiting: Array<() => void> }>();

  async run<T>(tree: string | undefined, work: () => Promise<T>): Promise<T> {
    const queue = this.queues.get(tree) ?? { admitted: 0, waiting: [] };
    this.queues.set(tree, queue);
    if (queue.admitted < MAX_AT_SERVER) queue.admitted += 1;
    else await new Promise<void>((resolve) => queue.waiting.push(resolve));
    try {
      return await work();
    } finally {
      const next = queue.waiting.shift();
      if (next) next();
      else if (--queue.admitted === 0) this.queues.delete(tree);
    }
  }
}
