import { type SelectQueryBuilder, sql } from "kysely";
import type { Lineage, Position, Run, RunKind, RunStatus } from "#engine";
import { ACTIVE, ancestorsOf, OPEN, OutlastError, ofKind } from "#engine";
import { KINDS } from "../kinds/index.js";
import { prepared } from "./prepared.js";
import type { Database, Rows } from "./schema.js";
import { withTotals } from "./totals.js";
import { upgradeRun } from "./upgrade.js";
import { IS_QUEUE_OF_RUN, type Uptime, withUptime } from "./uptime.js";

interface Row extends Uptime {
  id: string;
  state: string;
  counts: string | null;
}

type Query = SelectQueryBuilder<Rows, "runs", Row>;

const UNLISTED = (Object.keys(KINDS) as RunKind[]).filter((kind) => KINDS[kind].isUnlisted);

interface RunFilter {
  cwd?: string;
  statuses?: readonly RunStatus[];
  limit?: number;
  /** False leaves out the runs whose conversation has a `#`: questions about other runs, and MCP clients' own calls. */
  asides?: boolean;
  /** False leaves out the runs that schedules started. */
  beats?: boolean;
}

export class StoredRuns {
  constructor(
    private readonly db: Database,
    /** Where machines share the store, the one that a filter's `cwd` is on. */
    private readonly machine?: string,
  ) {}

  async find(id: string): Promise<Run | undefined> {
    return (await this.among([id]))[0];
  }

  /** With `kind`, a run of another kind is a bug in the caller. */
  async get<Kind extends RunKind = RunKind>(id: string, kind?: Kind): Promise<Run<Kind>> {
    return ofKind(pick(await this.among([id]), id), kind);
  }

  async among(ids: readonly string[]): Promise<Run[]> {
    return this.runsOf(await rowsAmong(this.db, ...ids));
  }

  /** Top-level runs, newest first. */
  list({ cwd, statuses, limit, asides = true, beats = true }: RunFilter = {}): Promise<Run[]> {
    return this.all((all) => {
      let query = withStatus(all, statuses).whereRef("id", "=", "root").orderBy("created_at", "desc");
      if (cwd !== undefined) query = query.where("cwd", "=", cwd);
      if (cwd !== undefined && this.machine) query = query.where("machine", "=", this.machine);
      if (!beats) query = query.where("kind", "not in", UNLISTED);
      if (!asides) query = query.where("conversation", "not like", "%#%");
      return limit === undefined ? query : query.limit(limit);
    });
  }

  /** Top-level runs whose id starts with `prefix`, except beats, whose ids start with words. */
  startingWith(prefix: string): Promise<Run[]> {
    return this.all((query) =>
      query
        .where(sql<boolean>`substr(id, 1, ${prefix.length}) = ${prefix}`)
        .where("kind", "not in", UNLISTED)
        .whereRef("id", "=", "root")
        .orderBy("created_at", "desc"),
    );
  }

  /** The runs under `id` at any depth, oldest first. */
  below(id: string, statuses?: readonly RunStatus[]): Promise<Run[]> {
    return this.all((query) => under(withStatus(query, statuses), id).orderBy("created_at").orderBy("id"));
  }

  /** The run, and then all under it. */
  async tree(id: string): Promise<Run[]> {
    return [await this.get(id), ...(await this.below(id))];
  }

  async hasBelow(id: string, statuses: readonly RunStatus[]): Promise<boolean> {
    return (await this.all((query) => under(withStatus(query, statuses), id).limit(1))).length > 0;
  }

  /** The run's ancestors, nearest first. */
  above(id: string): Promise<Run[]> {
    return this.inOrder(ancestorsOf(id));
  }

  async lineage(id: string): Promise<Lineage> {
    return (await this.inOrder([id, ...ancestorsOf(id)])) as [Run, ...Run[]];
  }

  async findLineage(id: string): Promise<Lineage | undefined> {
    const found = await this.among([id, ...ancestorsOf(id)]);
    const run = found.find((each) => each.id === id);
    return run && [run, ...ancestorsOf(id).map((ancestor) => pick(found, ancestor))];
  }

  /** A conversation's turns, oldest first. */
  turns(conversation: string): Promise<Run[]> {
    return this.all((query) => query.where("conversation", "=", conversation).orderBy("created_at"));
  }

  /** The turns that a transcript is made of, oldest first, each with the last event that is in it. */
  async leadingTo(end: Position): Promise<Position[]> {
    const turns: Position[] = [];
    for (let link: Position | null = end; link; link = (await this.get(link.run)).follows) turns.unshift(link);
    return turns;
  }

  /** The turns and forks whose transcripts begin with this run's. */
  followers(id: string): Promise<Run[]> {
    return this.all((query) => query.where("follows", "=", id).orderBy("created_at"));
  }

  /** The runs that should have a workflow, at any depth. */
  active(): Promise<Run[]> {
    return this.all((query) => withStatus(query, ACTIVE));
  }

  /** The active runs of the trees that have their own worker. */
  activeOnOwnWorkers(): Promise<Run[]> {
    return this.all((query) => withStatus(query, ACTIVE).where("own_worker", "=", 1));
  }

  /** The active runs that have been asked to stop. A quote inside a string is escaped, so only the key matches. */
  stopping(): Promise<Run[]> {
    // Release 0.1.0 stored a string.
    const forms = ['%"stopping":{%', '%"stopping":"%'];
    return this.all((query) =>
      withStatus(query, ACTIVE).where((eb) => eb.or(forms.map((form) => eb("state", "like", form)))),
    );
  }

  /** The runs that have not ended, at any depth. */
  open(): Promise<Run[]> {
    return this.all((query) => withStatus(query, OPEN));
  }

  protected runsOf(rows: Row[]): Run[] {
    return rows.map(runOf);
  }

  private async inOrder(ids: string[]): Promise<Run[]> {
    const found = ids.length > 0 ? await this.among(ids) : [];
    return ids.map((id) => pick(found, id));
  }

  private async all(narrow: (query: Query) => Query): Promise<Run[]> {
    return this.runsOf(await narrow(allRows(this.db)).execute());
  }
}

/** The runs as one transaction sees them. A run that it has read is not read again by its id. */
export class LockedRuns extends StoredRuns {
  private readonly kept = new Map<string, Row>();

  /** To be called with each state, and each row of totals, that the transaction writes. */
  saved(id: string, written: { state: string } | { counts: string }): void {
    const row = this.kept.get(id);
    if (row) this.kept.set(id, { ...row, ...written });
  }

  protected override runsOf(rows: Row[]): Run[] {
    for (const row of rows) this.kept.set(row.id, row);
    return super.runsOf(rows);
  }

  override async among(ids: readonly string[]): Promise<Run[]> {
    const rows = ids.flatMap((id) => this.kept.get(id) ?? []);
    return rows.length === ids.length ? rows.map(runOf) : super.among(ids);
  }
}

function allRows(db: Database): Query {
  const joined = db
    .selectFrom("runs")
    .leftJoin("totals", "totals.run", "runs.id")
    .leftJoin("uptime", (join) => join.on(IS_QUEUE_OF_RUN));
  return joined.select(["id", "state", "counts", "up_from", "up_to"]) as Query;
}

const rowsAmong = prepared((db, ...ids: string[]) => allRows(db).where("id", "in", ids));

function runOf(row: Row): Run {
  return withUptime(withTotals(upgradeRun(JSON.parse(row.state) as Run), row.counts), row);
}

function pick(runs: Run[], id: string): Run {
  const run = runs.find((each) => each.id === id);
  if (!run) throw new OutlastError(`There is no run ${id}. \`outlast ls\` lists the runs.`);
  return run;
}

function withStatus(query: Query, statuses: readonly RunStatus[] | undefined): Query {
  if (!statuses) return query;
  if (statuses.includes("completed") === statuses.includes("failed")) return query.where("status", "in", statuses);
  const isMissed = sql`kind = 'pattern' and status = 'completed'
    and (state like '%"achieved":false%' or state like '%"approved":false%')`;
  return query.where(sql`case when ${isMissed} then 'failed' else status end`, "in", statuses);
}

/** `0` is the character after the slash, so this is one range of the primary key. */
function under(query: Query, id: string): Query {
  return query.where("id", ">", `${id}/`).where("id", "<", `${id}0`);
}
