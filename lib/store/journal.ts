import { inflateSync } from "node:zlib";
import { type Selectable, type SelectQueryBuilder, sql } from "kysely";
import type { EventType, Journaled, KeyParts, Run, RunEvent, RunKind, SetupOf, Site } from "#engine";
import { eventKey, rootOf } from "#engine";
import type { DiskReserve } from "./disk.js";
import type { Notifier } from "./notifier.js";
import { prepared } from "./prepared.js";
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
    private readonly inline: ReadonlySet<string>,
  ) {}

  /** Without `scope`, it excludes every other writer, as work must that spans trees or writes to a kind's tables. */
  async transact<T>(work: (writer: Writer) => Promise<T>, scope?: Scope): Promise<T> {
    const tree = scope && rootOf(scope.run);
    const { result, woke } = await this.reserve.releaseIfFull(() =>
      this.transaction(async (trx) => {
        const writer = new Writer(trx, this.site, this.inline, tree);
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
    const [row] = await withKey(this.db, run, type, key);
    return row && (eventOf(row) as unknown as Journaled<T>);
  }

  async all<T extends EventType>(run: string, type: T): Promise<Array<Journaled<T>>> {
    const rows = await ofType(this.db, run, type);
    return rows.map(eventOf) as unknown as Array<Journaled<T>>;
  }

  /** A setup can hold thousands of questions, and a run's state is rewritten often, so it stays in its event. */
  setupOf<Kind extends RunKind>(run: { id: string; kind: Kind }): Promise<SetupOf<Kind>> {
    return setupIn(this.db, run);
  }

  /** The run's events after `seq`, in order, read a page at a time. */
  read(run: string, seq = 0): AsyncGenerator<Journaled> {
    return paged((after) => pageOfRun(this.db, run, after), seq);
  }

  /** As `read`, with the events of all the runs under it. Finding that nothing is new costs one index seek a run. */
  readTree(run: string, seq = 0): AsyncGenerator<Journaled> {
    return paged((after) => pageOf(eventsOfTree(this.db, run), after).execute(), seq);
  }

  /** The `seq` of the nth event from the end, of those up to `before`. Undefined if there are fewer. */
  async nthLast(
    run: string,
    nth: number,
    { type, tree, before }: { type?: EventType; tree?: boolean; before?: number },
  ): Promise<number | undefined> {
    let query = tree ? eventsOfTree(this.db, run) : allEvents(this.db).where("run", "=", run);
    if (type) query = query.where("type", "=", type);
    if (before !== undefined) query = query.where("seq", "<=", before);
    const row = query
      .clearSelect()
      .select("seq")
      .orderBy("seq", "desc")
      .limit(1)
      .offset(nth - 1);
    return (await row.executeTakeFirst())?.seq;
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
}

type Row = Selectable<Rows["events"]>;
type Query = SelectQueryBuilder<Rows, "events", Row>;

function allEvents(db: Database): Query {
  return db.selectFrom("events").selectAll();
}

function eventsOfTree(db: Database, run: string): Query {
  const tree = db
    .selectFrom("runs")
    .select("id")
    .where((eb) => eb("id", "=", run).or(eb("id", ">", `${run}/`).and("id", "<", `${run}0`)));
  return allEvents(db).where("run", "in", tree);
}

function pageOf(query: Query, after: number): Query {
  return query.where("seq", ">", after).orderBy("seq").limit(sql.lit(PAGE));
}

const pageOfRun = prepared((db, run: string, after: number) => pageOf(allEvents(db).where("run", "=", run), after));
const ofType = prepared((db, run: string, type: EventType) =>
  allEvents(db).where("run", "=", run).where("type", "=", type).orderBy("seq"),
);
const withKey = prepared((db, run: string, type: EventType, key: string) =>
  allEvents(db).where("run", "=", run).where("type", "=", type).where("key", "=", key),
);

/** As `Journal.setupOf`, for a caller that may be inside a transaction. */
export async function setupIn<Kind extends RunKind>(
  db: Database,
  { id }: { id: string; kind: Kind },
): Promise<SetupOf<Kind>> {
  const [row] = await withKey(db, id, "started", eventKey("started"));
  return (row && (eventOf(row) as Journaled<"started">).setup) as SetupOf<Kind>;
}

async function* paged(pageAfter: (seq: number) => Promise<Row[]>, seq: number): AsyncGenerator<Journaled> {
  for (let after: number | undefined = seq; after !== undefined; ) {
    const rows: Row[] = await pageAfter(after);
    yield* rows.map(eventOf);
    after = rows[PAGE - 1]?.seq;
  }
}

function eventOf({ run, seq, at, type, data, packed }: Row): Journaled {
  return upgradeEvent({ type, run, seq, at, ...JSON.parse(String(packed ? inflateSync(packed, POOLED) : data)) });
}
