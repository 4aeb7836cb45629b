import { deflateSync } from "node:zlib";
import { sql } from "kysely";
import type { Cause, Journaled, Placement, Position, Run, RunEvent, Site, Wake } from "#engine";
import {
  ACTIVE,
  applyAbove,
  applyEvent,
  isActive,
  isClockRunning,
  isInOutage,
  isRoot,
  keyOf,
  needsNoMachine,
  newRun,
  OPEN,
  rootOf,
  tick,
  wakeFor,
} from "#engine";
import { foldOfKinds, KINDS, portableModels } from "../kinds/index.js";
import { putBlob } from "./blobs.js";
import { StoredRuns } from "./runs.js";
import type { Database, Rows, Tables } from "./schema.js";

const MAX_PLAIN_LENGTH = 2000;
/** Well within the parameters that one statement may have. */
const TICK_BATCH = 200;

export interface Written {
  run: Run;
  /** Those of the events whose key was new. */
  added: Journaled[];
}

/** Writes within one transaction, so what was read in it, anywhere in a tree, is still true at the commit. */
export class Writer implements Tables {
  readonly runs: StoredRuns;
  /** Whether the worker has something new to tell Temporal. */
  woke = false;

  constructor(
    readonly db: Database,
    readonly site: Site | undefined,
  ) {
    this.runs = new StoredRuns(db, site?.machine);
  }

  async create(id: string, asked: RunEvent<"started">, ...events: RunEvent[]): Promise<Written> {
    const placement = await this.placementOf(id, asked);
    const started = { ...asked, placement };
    const run = newRun({ ...started, run: id, seq: 0, at: Date.now() });
    const { kind, conversation, created_at } = run;
    const fixed = { id, kind, conversation, created_at, root: rootOf(id), cwd: run.spec.cwd };
    await this.db
      .insertInto("runs")
      .values({
        ...fixed,
        machine: placement?.machine,
        shared: Number(placement?.shared ?? 0),
        follows: run.follows?.run,
        ...columnsOf(run),
      })
      .execute();
    return this.append(run, started, ...events);
  }

  /** `current` must have been read in this transaction, since the last write to its tree. */
  async append(current: Run, ...events: RunEvent[]): Promise<Written> {
    let run = current;
    let above: Run[] | undefined;
    let parentBefore: Run | undefined;
    const added: Journaled[] = [];
    for (const event of events) {
      const journaled = await this.insert(run.id, event);
      if (!journaled) continue;
      added.push(journaled);
      const next = applyEvent(run, journaled, foldOfKinds(run, journaled));
      above ??= await this.runs.above(run.id);
      parentBefore ??= above[0];
      above = applyAbove(above, journaled, run, next);
      run = next;
    }
    if (!above) return { run, added };

    for (const changed of [run, ...above]) await this.save(changed);
    // A message ends a wait for a provider.
    if (isInOutage(current) && added.some((event) => event.type === "message" && event.from === "user"))
      await this.wake({ run: run.id });
    if (parentBefore && above[0]) await this.wakeForTimers(parentBefore, above[0]);
    const asks = run.status === "waiting" && current.status !== "waiting";
    if (above[0] && isActive(current) && (!isActive(run) || (asks && !isActive(above[0]))))
      await this.wakeAfterHalt(run, above[0]);
    const stop = added.find((event) => event.type === "stop_requested");
    if (!stop || run.children === 0) return { run, added };
    await this.stopBelow(run.id, stop.why);
    return { run: await this.runs.get(run.id), added };
  }

  /** Appends the events that `choose` returns to each descendant of `id` that has not ended. */
  async appendBelow(id: string, choose: (run: Run) => RunEvent[]): Promise<void> {
    for (const below of await this.runs.below(id, OPEN)) {
      const run = await this.runs.get(below.id);
      await this.append(run, ...choose(run));
    }
  }

  stopBelow(id: string, why: Cause): Promise<void> {
    return this.appendBelow(id, ({ stopping }) => (stopping ? [] : [{ type: "stop_requested", why }]));
  }

  /** Brings the runs' working time up to now. */
  async tick(ids: readonly string[]): Promise<void> {
    for (let from = 0; from < ids.length; from += TICK_BATCH) {
      const runs = await this.runs.among(ids.slice(from, from + TICK_BATCH));
      if (runs.length === 0) continue;
      const now = Date.now();
      const cases = runs.map((run) => sql`when ${run.id} then ${JSON.stringify({ ...run, ...tick(run, now) })}`);
      const state = sql<string>`case id ${sql.join(cases, sql` `)} end`;
      const found = runs.map(({ id }) => id);
      await this.db.updateTable("runs").set({ state }).where("id", "in", found).execute();
    }
  }

  /** The end of the run's journal as it stands. */
  async end(run: string): Promise<Position> {
    const query = this.db.selectFrom("events").select(["run", "seq"]).where("run", "=", run);
    return query.orderBy("seq", "desc").limit(1).executeTakeFirstOrThrow();
  }

  putBlob(run: string, content: string | Uint8Array): Promise<string> {
    return putBlob(this.db, run, content);
  }

  async wake({ run, interrupt }: Wake): Promise<void> {
    await this.db
      .insertInto("wakes")
      .values({ run, interrupt: interrupt ? 1 : 0 })
      .execute();
    this.woke = true;
  }

  /** A child's workflow is on its parent's task queue. */
  private async placementOf(id: string, started: RunEvent<"started">): Promise<Placement | undefined> {
    if (!this.site) return undefined;
    if (!isRoot(id)) return (await this.runs.get(rootOf(id))).placement;
    return { ...this.site, shared: needsNoMachine(started.spec, portableModels(started)) };
  }

  private async insert(run: string, event: RunEvent): Promise<Journaled | undefined> {
    const { type, ...data } = event;
    const json = JSON.stringify(data);
    const content = json.length > MAX_PLAIN_LENGTH ? { packed: deflateSync(json) } : { data: json };
    const row = { run, key: keyOf(event), type, at: Date.now(), ...content };
    const inserted = await this.db
      .insertInto("events")
      .values(row)
      .onConflict((conflict) => conflict.doNothing())
      .returning("seq")
      .executeTakeFirst();
    if (!inserted) return undefined;

    const journaled: Journaled = { ...event, run, seq: inserted.seq, at: row.at };
    const wake = wakeFor(journaled);
    if (wake) await this.wake(wake);
    // An undelivered stop must not cancel the work that follows the resume.
    if (type === "resumed") await this.db.updateTable("wakes").set({ interrupt: 0 }).where("run", "=", run).execute();
    if (type === "reply" || type === "retrying" || type === "halted") {
      await this.db.deleteFrom("drafts").where("run", "=", run).execute();
    }
    return journaled;
  }

  /** A run whose clock starts again is woken to set the timers that it skipped meanwhile. */
  private async wakeForTimers(before: Run, run: Run): Promise<void> {
    if (KINDS[run.kind].hasTimers && isClockRunning(run) && !isClockRunning(before)) await this.wake({ run: run.id });
  }

  /** Wakes whoever may be waiting for a child: its parent or a later turn of that conversation, and its queue. */
  private async wakeAfterHalt(child: Run, parent: Run): Promise<void> {
    if (KINDS[parent.kind].waitsForAllChildren && (await this.runs.hasBelow(parent.id, ACTIVE))) return;
    const listeners = isActive(parent) ? [parent] : (await this.runs.turns(parent.conversation)).filter(isActive);
    const { queue } = child.spec;
    const siblings = queue ? await this.runs.below(parent.id, ACTIVE) : [];
    const next = siblings.filter(({ spec }) => spec.queue?.name === queue?.name).slice(0, queue?.slots);
    for (const { id } of [...listeners, ...next.filter(({ briefed }) => !briefed)]) await this.wake({ run: id });
  }

  private async save(run: Run): Promise<void> {
    await this.db.updateTable("runs").set(columnsOf(run)).where("id", "=", run.id).execute();
  }
}

function columnsOf(run: Run): Pick<Rows["runs"], "status" | "state"> {
  return { status: run.status, state: JSON.stringify(run) };
}
