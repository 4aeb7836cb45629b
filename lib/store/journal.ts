import { inflateSync } from "node:zlib";
import type { Selectable, SelectQueryBuilder } from "kysely";
import type { EventType, Journaled, KeyParts, Run, RunEvent, RunKind, SetupOf, Site } from "#engine";
import { eventKey, rootOf } from "#engine";
import type { DiskReserve } from "./disk.js";
import type { Notifier } from "./notifier.js";
import { StoredRuns } from "./runs.js";
import type { Database, Rows, Transact } from "./schema.js";
import { upgradeEvent } from "./upgrade.js";
import { type Scope, Writer, type Written } from "./writer.js";

const PAGE = 500;
/** Small enough for Node's buffer pool. The default would allocate 16 KB for each event. */
const POOLED = { chunkSize: 4000 };

/** The append-only record of every run. */
export class Journal {
  constructor(
    private readonly db: Database,
    private readonly transaction: Transact,
    private readonly reserve: DiskReserve,
    private readonly changes: Notifier,
    private readonly site: Site | undefined,
  ) {}

  /** Without `scope`, it excludes every other writer, as work must that spans trees or writes to a kind's tables. */
  async transact<T>(work: (writer: Writer) => Promise<T>, scope?: Scope): Promise<T> {
    const tree = scope && rootOf(scope.run);
    const { result, woke } = await this.reserve.releaseIfFull(() =>
      this.transaction(async (trx) => {
        const writer = new Writer(trx, this.site, tree);
        if (scope) await writer.readAhead(scope);
        return { result: await work(writer), woke: writer.woke };
      }, tree),
    );
    if (woke) this.changes.notify("wakes");
    this.changes.notify();
    return result;
  }

  /** Other trees commit meanwhile, so only within a tree do events commit in the order of their `seq`. */
  inTree<T>(scope: Scope, work: (writer: Writer) => Promise<T>): Promise<T> {
    return this.transact(work, scope);
  }

  append(id: string, ...events: RunEvent[]): Promise<Written> {
    return this.decide(id, () => events, events);
  }

  /** Appends the events that `choose` returns for the run's current state, in one transaction. See `Scope`. */
  decide(id: string, choose: (run: Run) => RunEvent[], expected?: RunEvent[]): Promise<Written> {
    return this.inTree({ run: id, expected }, async (writer) => {
      const run = await writer.runs.get(id);
      return writer.append(run, ...choose(run));
    });
  }

  async find<T extends EventType>(run: string, type: T, ...parts: KeyParts): Promise<Journaled<T> | undefined> {
    const key = eventKey(type, ...parts);
    const row = await this.ofType(run, type).where("key", "=", key).executeTakeFirst();
    return row && (eventOf(row) as unknown as Journaled<T>);
  }

  async all<T extends EventType>(run: string, type: T): Promise<Array<Journaled<T>>> {
    const rows = await this.ofType(run, type).orderBy("seq").execute();
    return rows.map(eventOf) as unknown as Array<Journaled<T>>;
  }

  async setupOf<Kind extends RunKind>({ id }: { id: string; kind: Kind }): Promise<SetupOf<Kind>> {
    return (await this.find(id, "started"))?.setup as SetupOf<Kind>;
  }

  /** The run's events after `seq`, in order, read a page at a time. */
  read(run: string, seq = 0): AsyncGenerator<Journaled> {
    return paged(this.db.selectFrom("events").selectAll().where("run", "=", run), seq);
  }

  /** As `read`, with the events of all the runs under it. Finding that nothing is new costs one index seek a run. */
  readTree(run: string, seq = 0): AsyncGenerator<Journaled> {
    const tree = this.db
      .selectFrom("runs")
      .select("id")
      .where((eb) => eb("id", "=", run).or(eb("id", ">", `${run}/`).and("id", "<", `${run}0`)));
    return paged(this.db.selectFrom("events").selectAll().where("run", "in", tree), seq);
  }

  /** As `read`, but first the events of the turns that the run follows. With `seq`, it stops at that event. */
  async *history({ run, seq = Infinity }: { run: string; seq?: number }, after = 0): AsyncGenerator<Journaled> {
    for (const link of await new StoredRuns(this.db).leadingTo({ run, seq })) {
      for await (const event of this.read(link.run, after)) {
        if (event.seq > link.seq) break;
        yield event;
      }
    }
  }

  private ofType(run: string, type: EventType): SelectQueryBuilder<Rows, "events", Row> {
    return this.db.selectFrom("events").selectAll().where("run", "=", run).where("type", "=", type);
  }
}

type Row = Selectable<Rows["events"]>;

async function* paged(query: SelectQueryBuilder<Rows, "events", Row>, seq: number): AsyncGenerator<Journaled> {
  for (let after: number | undefined = seq; after !== undefined; ) {
    const rows: Row[] = await query.where("seq", ">", after).orderBy("seq").limit(PAGE).execute();
    yield* rows.map(eventOf);
    after = rows[PAGE - 1]?.seq;
  }
}

function eventOf({ run, seq, at, type, data, packed }: Row): Journaled {
  return upgradeEvent({ type, run, seq, at, ...JSON.parse(String(packed ? inflateSync(packed, POOLED) : data)) });
}
