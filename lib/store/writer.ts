import { deflateSync } from "node:zlib";
import type { Cause, EventType, Journaled, Position, Run, RunEvent, RunStatus, Site, Wake } from "#engine";
import {
  ACTIVE,
  applyAbove,
  applyEvent,
  hasEnded,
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
import { EventKeys } from "./event-keys.js";
import { prepared } from "./prepared.js";
import { LockedRuns } from "./runs.js";
import type { Database, Rows, Tables } from "./schema.js";
import { partToSave, saveTotals } from "./totals.js";

const MAX_PLAIN_LENGTH = 2000;

/** The one tree that a transaction writes to, named by the run in it that the transaction is about. */
export interface Scope {
  run: string;
  /** Events that it may append to that run. Naming them only saves a round trip. */
  expected?: RunEvent[];
}

export interface Written {
  run: Run;
  /** Those of the events whose key was new. */
  added: RunEvent[];
}

/** Writes within one transaction, so what was read in it, anywhere in a tree that it may write to, is still true at the commit. */
export class Writer implements Tables {
  readonly runs: LockedRuns;
  private readonly keys: EventKeys;
  /** Whether the worker has something new to tell Temporal. */
  woke = false;

  constructor(
    readonly db: Database,
    readonly site: Site | undefined,
    private readonly inline: ReadonlySet<string>,
    /** The top-level run of the only tree that is locked, unless the whole store is. */
    private readonly tree?: string,
  ) {
    this.runs = new LockedRuns(db, site?.machine);
    this.keys = new EventKeys(db);
  }

  /** Reads, in one round trip, all that an append to the run needs. */
  async readAhead({ run, expected = [] }: Scope): Promise<void> {
    await Promise.all([this.runs.findLineage(run), this.keys.lookUp(run, expected)]);
  }

  async create(id: string, asked: RunEvent<"started">, ...events: RunEvent[]): Promise<Written> {
    const { placement, own_worker } = await this.placementOf(id, asked);
    const started = { ...asked, placement, own_worker };
    const run = newRun({ ...started, run: id, seq: 0, at: Date.now() });
    const { kind, conversation, created_at } = run;
    const fixed = { id, kind, conversation, created_at, root: rootOf(id), cwd: run.spec.cwd };
    await this.db
      .insertInto("runs")
      .values({
        ...fixed,
        machine: placement?.machine,
        shared: Number(placement?.shared ?? 0),
        own_worker: Number(own_worker ?? 0),
        follows: run.follows?.run,
        ...columnsOf(run),
      })
      .execute();
    this.keys.created(id);
    return this.append(run, started, ...events);
  }

  /** `current` must have been read in this transaction, since the last write to its tree. */
  async append(current: Run, ...events: RunEvent[]): Promise<Written> {
    if (this.tree !== undefined && rootOf(current.id) !== this.tree)
      throw new Error(`Run ${current.id} is outside the locked tree, ${this.tree}`);
    const added = await this.keys.takeNew(current.id, events);
    if (added.length === 0) return { run: current, added };

    const aboveBefore = await this.runs.above(current.id);
    const [parentBefore] = aboveBefore;
    let [run, above] = [current, aboveBefore];
    for (const event of added) {
      const journaled = await this.insert(run.id, event);
      const next = applyEvent(run, journaled, foldOfKinds(run, journaled));
      above = applyAbove(above, journaled, run, next);
      run = next;
    }
    await this.save(run);
    await this.saveAbove(aboveBefore, above);
    // A message ends a wait for a provider.
    if (isInOutage(current) && added.some((event) => event.type === "message" && event.from === "user"))
      await this.wake({ run: run.id });
    if (parentBefore && above[0]) await this.wakeForTimers(parentBefore, above[0]);
    const asks = run.status === "waiting" && current.status !== "waiting";
    for (const { id } of asks ? above.filter(({ kind }) => KINDS[kind].watchesQuestions) : [])
      await this.wake({ run: id });
    if (above[0] && isActive(current) && (!isActive(run) || (asks && !isActive(above[0]))))
      await this.wakeAfterHalt(run, above[0]);
    if (above[0] && !hasEnded(current) && hasEnded(run)) await this.tellParent(run, above[0]);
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

  /** Brings the working time of runs that were read in this transaction up to `now`. */
  async tick(runs: readonly Run[], now: number): Promise<void> {
    for (const run of runs) await this.save({ ...run, ...tick(run, now) });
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
  private async placementOf(id: string, started: RunEvent<"started">): Promise<Pick<Run, "placement" | "own_worker">> {
    if (!isRoot(id)) return this.runs.get(rootOf(id));
    const { site } = this;
    const { own_worker, spec } = started;
    const placement = site && { ...site, shared: !own_worker && needsNoMachine(spec, portableModels(started)) };
    return { placement, own_worker };
  }

  private async insert(run: string, event: RunEvent): Promise<Journaled> {
    const { type, ...data } = event;
    const json = JSON.stringify(data);
    const packed = json.length > MAX_PLAIN_LENGTH ? deflateSync(json) : null;
    const at = Date.now();
    await insertEvent(this.db, run, keyOf(event), type, at, packed ? null : json, packed);

    // No fold reads `seq`, and waiting for it would hold the lock for another round trip.
    const journaled: Journaled = { ...event, run, seq: 0, at };
    const wake = wakeFor(journaled);
    if (wake) await this.wake(wake);
    // An undelivered stop must not cancel the work that follows the resume.
    if (type === "resumed") await this.db.updateTable("wakes").set({ interrupt: 0 }).where("run", "=", run).execute();
    if (["reply", "retrying", "recovered", "halted"].includes(type)) await deleteDraft(this.db, run);
    return journaled;
  }

  /** A run whose clock starts again is woken to set the timers that it skipped meanwhile. */
  private async wakeForTimers(before: Run, run: Run): Promise<void> {
    if (KINDS[run.kind].hasTimers && isClockRunning(run) && !isClockRunning(before)) await this.wake({ run: run.id });
  }

  /** In the write that ends the child, so that a parent cannot end between the two without having read it. */
  private async tellParent(child: Run, parent: Run): Promise<void> {
    const text = KINDS[child.kind].messageForParent?.(child);
    if (text && !hasEnded(parent) && !parent.stopping)
      await this.append(await this.runs.get(parent.id), { type: "message", from: "outlast", text });
  }

  /** Wakes whoever may be waiting for a child: its parent or a later turn of that conversation, and its queue. */
  private async wakeAfterHalt(child: Run, parent: Run): Promise<void> {
    if (this.inline.has(child.id)) return;
    if (KINDS[parent.kind].waitsForAllChildren && (await this.runs.hasBelow(parent.id, ACTIVE))) return;
    const listeners = isActive(parent) ? [parent] : (await this.runs.turns(parent.conversation)).filter(isActive);
    const { queue } = child.spec;
    const siblings = queue ? await this.runs.below(parent.id, ACTIVE) : [];
    const next = siblings.filter(({ spec }) => spec.queue?.name === queue?.name).slice(0, queue?.slots);
    for (const { id } of [...listeners, ...next.filter(({ briefed }) => !briefed)]) await this.wake({ run: id });
  }

  private async save(run: Run): Promise<void> {
    const { status, state } = columnsOf(run);
    await updateRun(this.db, status, state, run.id);
    this.runs.saved(run.id, { state });
  }

  private async saveAbove(before: readonly Run[], after: readonly Run[]): Promise<void> {
    for (const [index, run] of after.entries()) {
      const part = partToSave(before[index] as Run, run);
      if (part === "state") await this.save(run);
      if (part === "totals") this.runs.saved(run.id, await saveTotals(this.db, run));
    }
  }
}

const insertEvent = prepared(
  (db, run: string, key: string | null, type: EventType, at: number, data: string | null, packed: Uint8Array | null) =>
    db.insertInto("events").values({ run, key, type, at, data, packed }),
);
const updateRun = prepared((db, status: RunStatus, state: string, id: string) =>
  db.updateTable("runs").set({ status, state }).where("id", "=", id),
);
const deleteDraft = prepared((db, run: string) => db.deleteFrom("drafts").where("run", "=", run));

function columnsOf(run: Run): Pick<Rows["runs"], "status" | "state"> {
  return { status: run.status, state: JSON.stringify(run) };
}
