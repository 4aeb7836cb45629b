import { given, type Limits, OutlastError, parseOptions, type RunView, runOptionsSchema, UsageError } from "#engine";
import type { Runs } from "../../../client/runs.js";
import type { Session } from "../../../client/session.js";
import type { Writer } from "../../../store/writer.js";
import { commitFrom } from "../../scan/client/setup.js";
import { branchName } from "../../scan/model.js";
import { marksIn } from "../../scan/queries/marks.js";
import { folderOf, type Note, type NoteStatus, type Schedule, type Task, taskTitle } from "../model.js";
import type { ScheduleOptions } from "../options.js";
import {
  addSchedule,
  budgetLeft,
  dailyCapReached,
  openBeat,
  openDue,
  removeSchedule,
  spentOn,
} from "../queries/beats.js";
import { callsModel } from "../queries/define.js";
import { notesIn } from "../queries/notes.js";
import { schedulesIn } from "../queries/table.js";
import { nextFire } from "../queries/timing.js";
import { definitionOf } from "./draft.js";

export interface ScheduleView extends Pick<Schedule, "name" | "catchup" | "beats" | "skipped" | "failures"> {
  kind: Task["kind"];
  title: string;
  status: "active" | "running" | "paused";
  /** Why it is paused. */
  cause: string | null;
  folder: string;
  /** Of a folder watch: the glob that its files must match. */
  pattern?: string;
  model: string | null;
  every_seconds: number | null;
  cron: string | null;
  timezone: string;
  /** In the past while a fire is overdue. */
  next_fire_at: string | null;
  /** The beat that is running. */
  running: string | null;
  last: { run: string; fired_at: string; status: NoteStatus; summary: string } | null;
  spend: { today_usd: number; total_usd: number | null };
  /** All but the daily cost are for each beat. */
  limits: Limits & { max_daily_cost_usd: number | null };
}

/** A beat that has ended. It has no note if its schedule was removed meanwhile. */
export type Beat = RunView & { note: Note | null };

export async function storedSchedules(session: Session): Promise<Schedule[]> {
  return schedulesIn(await session.store()).all();
}

/** Makes and steers schedules. The worker mirrors each into a Temporal Schedule. */
export class Schedules {
  constructor(
    private readonly session: Session,
    private readonly runs: Runs,
    private readonly defaults: { model?: string },
  ) {}

  /** Returns once a worker is up, and a watch has taken its baseline. */
  async add(name: string, options: ScheduleOptions): Promise<ScheduleView> {
    const definition = await definitionOf(this.session, name, { ...given(this.defaults), ...given(options) });
    const setup = definition.task.kind === "scan" ? definition.task.setup : undefined;
    const from = setup && options.from && (await commitFrom(this.session, setup, options.from));
    await this.session.service.start();
    const { beat } = await this.write(async (writer) => {
      if (await schedulesIn(writer).find(name))
        throw new UsageError(`There is a schedule ${name} already. Remove it with \`outlast schedule rm ${name}\`.`);
      if (from) await marksIn(writer).set(setup, from);
      return addSchedule(writer, this.session.home, definition);
    });
    if (setup?.remote && options.fetch === undefined)
      this.session.notice(`Each beat fetches and scans ${branchName(setup)}. --no-fetch would read the local branch.`);
    await (beat ? this.wait(name, beat) : this.session.service.start());
    return this.get(name);
  }

  /** Soonest first. It needs no service. */
  async list(): Promise<ScheduleView[]> {
    const views = (await storedSchedules(this.session)).map(viewOf);
    return views.sort((a, b) => (a.next_fire_at ?? "never").localeCompare(b.next_fire_at ?? "never"));
  }

  async get(name: string): Promise<ScheduleView> {
    return viewOf(await schedulesIn(await this.session.store()).get(name));
  }

  /**
   * Starts a beat now, even of a paused schedule. If one is at work, gives that one, which cannot take a new `id`.
   * With the `id` of an existing run, it starts nothing.
   */
  async start(name: string, options: { id?: string } = {}): Promise<RunView> {
    const { id } = parseOptions(runOptionsSchema, { id: options.id });
    const { beat } = await this.write(async (writer) => {
      const schedule = await schedulesIn(writer).get(name);
      if (id && (await writer.runs.find(id))) return { beat: id };
      if (id && schedule.beat)
        throw new OutlastError(
          `Beat ${schedule.beat} is at work, so ${id} cannot start. Wait for it, or leave out --id.`,
        );
      if (schedule.beat) return schedule;
      if (budgetLeft(schedule, Date.now()) <= 0) throw new OutlastError(dailyCapReached(schedule));
      return openBeat(writer, this.session.home, schedule, Date.now(), { id });
    });
    await this.session.service.start();
    return this.runs.get(String(beat));
  }

  /** As `start`, and waits for the note. */
  async trigger(name: string, options: { id?: string; signal?: AbortSignal } = {}): Promise<Beat> {
    return this.wait(name, (await this.start(name, options)).id, options);
  }

  /** Until one of the schedule's beats has left its note. */
  async wait(name: string, beat: string, { signal }: { signal?: AbortSignal } = {}): Promise<Beat> {
    const store = await this.session.store();
    const run = await this.runs.wait(beat, { signal });
    for await (const _ of store.changes.watch({ signal })) {
      if ((await schedulesIn(store).find(name))?.beat !== beat) break;
      await this.session.service.start();
    }
    const [note = null] = await notesIn(store).list({ run: beat });
    return { ...(await this.runs.get(run.id)), note };
  }

  /** Runs every fire that is due, and gives the beats once they have ended. With no schedule, it starts no service. */
  async tick(): Promise<Beat[]> {
    const { home } = this.session;
    const schedules = schedulesIn(await this.session.store());
    const all = await schedules.all();
    const open = (name: string): Promise<string | null> => this.write((writer) => openDue(writer, home, name));
    // Before the service starts, or Temporal could run a missed fire unseen.
    const first = await Promise.all(all.map(({ name }) => open(name)));
    if (all.length > 0) await this.session.service.start();

    const drain = async (name: string, beat: string | null | undefined): Promise<Beat[]> => {
      if (!beat) return [];
      const backlog = (await schedules.find(name))?.owed.length;
      const ended = await this.wait(name, beat);
      return [ended, ...(backlog ? await drain(name, await open(name)) : [])];
    };
    return (await Promise.all(all.map(({ name }, index) => drain(name, first[index])))).flat();
  }

  /** A beat that is running finishes. */
  pause(name: string): Promise<ScheduleView> {
    return this.change(name, ({ paused }) => ({ paused: paused ?? "Paused by the user." }));
  }

  /** The fires that passed while it was paused are not made up for. */
  async resume(name: string): Promise<ScheduleView> {
    const resumed = { paused: null, failures: 0, owed: [], counted_to: Date.now() };
    const view = await this.change(name, ({ paused }) => (paused ? resumed : {}));
    await this.session.service.start();
    return view;
  }

  /** Stops a beat that is running. Earlier beats and their notes stay. */
  async remove(name: string): Promise<ScheduleView> {
    const removed = await this.write(async (writer) => {
      const schedule = await schedulesIn(writer).get(name);
      await removeSchedule(writer, schedule);
      return schedule;
    });
    if (removed.beat) await this.runs.stop(removed.beat);
    return viewOf(removed);
  }

  private change(name: string, changes: (schedule: Schedule) => Partial<Schedule>): Promise<ScheduleView> {
    return this.write(async (writer) => {
      const schedule = await schedulesIn(writer).get(name);
      writer.woke = true;
      return viewOf(await schedulesIn(writer).save({ ...schedule, ...changes(schedule) }));
    });
  }

  private async write<T>(work: (writer: Writer) => Promise<T>): Promise<T> {
    return (await this.session.store()).journal.transact(work);
  }
}

function viewOf(schedule: Schedule): ScheduleView {
  const { name, task, timing, spec, paused, beat, last, catchup, beats, skipped, failures } = schedule;
  const now = Date.now();
  return {
    name,
    kind: task.kind,
    title: taskTitle(task),
    status: paused ? "paused" : beat ? "running" : "active",
    cause: paused,
    folder: folderOf(schedule),
    ...("pattern" in task && { pattern: task.pattern }),
    model: callsModel(task) ? spec.model : null,
    every_seconds: "every_ms" in timing ? timing.every_ms / 1000 : null,
    cron: "cron" in timing ? timing.cron : null,
    timezone: timing.timezone,
    catchup,
    next_fire_at: paused ? null : new Date(nextFire(schedule, beat ? now : schedule.counted_to)).toISOString(),
    running: beat,
    last: last && { ...last, fired_at: new Date(last.fired_at).toISOString() },
    ...{ beats, skipped, failures },
    spend: { today_usd: spentOn(schedule, now), total_usd: schedule.spend.total_usd },
    limits: { ...spec.limits, max_daily_cost_usd: schedule.max_daily_cost_usd },
  };
}
