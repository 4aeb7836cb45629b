import type { Selectable } from "kysely";
import { type ClientReply, OPEN, rootOf } from "#engine";
import type { Notifier } from "./notifier.js";
import type { Database, Rows, Transact } from "./schema.js";

const LEASE_MS = 10_000;
export const RENEW_EVERY_MS = 2000;

export type RequestRow = Selectable<Rows["requests"]>;
type RequestKey = Pick<RequestRow, "run" | "key">;

/** How the worker calls a serving client. A request is taken at most once, and the first reply wins. */
export class Requests {
  constructor(
    private readonly db: Database,
    private readonly transaction: Transact,
    private readonly changes: Notifier,
  ) {}

  /** `holder` is unique to one lease of one process. `host` is the name that it serves under. */
  async renew(host: string, holder: string): Promise<void> {
    const expires_at = Date.now() + LEASE_MS;
    const insert = this.db.insertInto("leases").values({ holder, host, expires_at });
    await insert.onConflict((conflict) => conflict.column("holder").doUpdateSet({ expires_at })).execute();
  }

  /** Also clears away the leases of clients that were killed. */
  async release(holder: string): Promise<void> {
    const leases = this.db.deleteFrom("leases");
    await leases.where((eb) => eb("holder", "=", holder).or("expires_at", "<", Date.now())).execute();
    this.changes.notify();
  }

  async holders(host: string): Promise<string[]> {
    const query = this.db.selectFrom("leases").select("holder").where("host", "=", host);
    return (await query.where("expires_at", ">", Date.now()).execute()).map(({ holder }) => holder);
  }

  /** Does nothing if the key has been posted before, or the run has ended and its requests have been cleared. */
  async post(request: Omit<RequestRow, "holder" | "reply">): Promise<void> {
    await this.transaction(async (trx) => {
      const run = trx.selectFrom("runs").select("id").where("id", "=", request.run).where("status", "in", OPEN);
      if (!(await run.executeTakeFirst())) return;
      const insert = trx.insertInto("requests").values(request);
      await insert.onConflict((conflict) => conflict.doNothing()).execute();
    }, rootOf(request.run));
    this.changes.notify();
  }

  find({ run, key }: RequestKey): Promise<RequestRow | undefined> {
    return this.db.selectFrom("requests").selectAll().where("run", "=", run).where("key", "=", key).executeTakeFirst();
  }

  unanswered(host: string): Promise<RequestRow[]> {
    return this.db.selectFrom("requests").selectAll().where("host", "=", host).where("reply", "is", null).execute();
  }

  /** A statement whose answer was lost is sent again, so a request that `holder` already has counts as taken. */
  async take(place: RequestKey, holder: string): Promise<boolean> {
    const free = this.open(place).where((eb) => eb("holder", "is", null).or("holder", "=", holder));
    return (await free.set({ holder }).returning("key").execute()).length > 0;
  }

  /** Writes only if `holder` still holds the request, or with null, if nobody does. */
  async reply(place: RequestKey, holder: string | null, reply: ClientReply): Promise<void> {
    await this.open(place)
      .where("holder", holder === null ? "is" : "=", holder)
      .set({ reply: JSON.stringify(reply), params: "null" })
      .execute();
    this.changes.notify();
  }

  /** One request, or all of a run's. */
  async clear(run: string, key?: string): Promise<void> {
    const all = this.db.deleteFrom("requests").where("run", "=", run);
    await (key === undefined ? all : all.where("key", "=", key)).execute();
    this.changes.notify();
  }

  private open({ run, key }: RequestKey) {
    const row = this.db.updateTable("requests").where("run", "=", run).where("key", "=", key);
    return row.where("reply", "is", null);
  }
}
