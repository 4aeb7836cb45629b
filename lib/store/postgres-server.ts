import { setTimeout as sleep } from "node:timers/promises";
import type { CompiledQuery } from "kysely";
import pg from "pg";
import { messageOf } from "#engine";

export const TIMEOUT_MS = 10_000;
export const RETRY_MS = 500;
/** A lost connection, a server that is stopping, starting or full, a transaction that was left idle, and a deadlock. */
const TRANSIENT = /^(08|57P|53300|25P03|40P01)/;

export function isTransient(error: unknown): boolean {
  return error instanceof pg.DatabaseError ? TRANSIENT.test(error.code ?? "") : !(error instanceof TypeError);
}

/** Sends the statement without waiting for the answers to earlier ones. */
export function send(to: pg.Pool | pg.PoolClient, { sql, parameters }: CompiledQuery): Promise<pg.QueryResult> {
  // PostgreSQL's text cannot hold a NUL. JSON has escaped its own, so this touches only drafts, notes and keys.
  const values = parameters.map((value) => (typeof value === "string" ? value.replaceAll("\0", "\uFFFD") : value));
  return to.query(sql, values);
}

/** A client that is out of the pool for as long as it has reads in flight. */
interface Reader {
  client: Promise<pg.PoolClient>;
  reads: number;
  isBroken: boolean;
}

/** The server, outside any transaction. */
export class Server {
  private outage: Promise<void> | undefined;
  private reader: Reader | undefined;

  constructor(
    readonly pool: pg.Pool,
    private readonly notice: (text: string) => void,
  ) {}

  /** A statement whose answer is lost is sent again, so it must be harmless the second time. */
  execute(statement: CompiledQuery): Promise<pg.QueryResult> {
    const isRead = statement.query.kind === "SelectQueryNode";
    return this.withRetry(() => (isRead ? this.read(statement) : send(this.pool, statement)));
  }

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

  /** Reads wait for no lock, so any number of them share one connection, and leave the pool to the writers. */
  private async read(statement: CompiledQuery): Promise<pg.QueryResult> {
    if (!this.reader || this.reader.isBroken) this.reader = { client: this.pool.connect(), reads: 0, isBroken: false };
    const { reader } = this;
    let client: pg.PoolClient | undefined;
    reader.reads += 1;
    try {
      client = await reader.client;
      return await send(client, statement);
    } catch (error) {
      reader.isBroken = true;
      throw error;
    } finally {
      reader.reads -= 1;
      if (reader.reads === 0) client?.release(reader.isBroken);
      if (reader.reads === 0 && this.reader === reader) this.reader = undefined;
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
}
