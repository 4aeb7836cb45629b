import { given, type Limits, OutlastError, parseOptions, type RunView, runOptionsSchema, UsageError } from "#engine";
import { fetchModels } from "../../../client/local-model.js";
import type { Runs } from "../../../client/runs.js";
import type { Session } from "../../../client/session.js";
import type { Writer } from "../../../store/writer.js";
import { noticeFirstScan } from "../../scan/client/estimate.js";
import { commitFrom } from "../../scan/client/setup.js";
import { branchName } from "../../scan/model.js";
import { marksIn } from "../../scan/queries/marks.js";
import { folderOf, keyOf, type Note, type NoteStatus, type Schedule, type Task, taskTitle } from "../model.js";
import type { ScheduleOptions } from "../options.js";
import {
  addSchedule,
  budgetLeft,
  dailyCapReached,
  openBeat,
  openDue,
  removeSchedule,
  spendAfter,
  spentOn,
} from "../queries/beats.js";
import { callsModel } from "../queries/define.js";
import { type Asking, isAnothers, repositoryOf } from "../queries/names.js";
import { notesIn } from "../queries/notes.js";
import { schedulesIn } from "../queries/table.js";
import { nextFire } from "../queries/timing.js";
import { definitionOf } from "./draft.js";

export { repositoryAt, repositoryMeant, repositoryOf, scheduleMeant } from "../queries/names.js";

export interface ScheduleView extends Pick<Schedule, "name" | "catchup" | "beats" | "skipped" | "failures"> {
  kind: Task["kind"];
  title: string;
  status: "active" | "running" | "paused";
  /** Why it is paused. */
  cause: string | null;
  /** The top of its checkout, or else its folder. Its name is unique there. */
  repository: string;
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

/** A name means the schedule of this repository, or else the only one that has it. */
export interface ScheduleChoice {
  /** The repository whose schedule is meant, or any folder of it. */
  root?: string;
}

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
    const root = repositoryOf(definition);
    const setup = definition.task.kind === "scan" ? definition.task.setup : undefined;
    const from = setup && options.from && (await commitFrom(this.session, setup, options.from));
    const { spec, max_daily_cost_usd } = definition;
    const isTaken = await schedulesIn(await this.session.store()).namesake(definition);
    const caps = [spec.limits.max_cost_usd, max_daily_cost_usd].flatMap((cap) => cap ?? []);
    if (setup && !from && !isTaken) await noticeFirstScan(this.session, spec, setup, Math.min(...caps));
    if (!isTaken) await fetchModels(this.session, spec, setup && { kind: "scan", setup });
    await this.session.service.start();
    const { beat } = await this.write(async (writer) => {
      if (await schedulesIn(writer).namesake(definition))
        throw new UsageError(`There is a schedule ${name} already in ${root}. Remove it with \`outlast schedule rm\`.`);
      if (from) await marksIn(writer).set(setup, from);
      return addSchedule(writer, this.session.home, definition);
    });
    if (setup?.remote && options.fetch === undefined)
      this.session.notice(`Each beat fetches and scans ${branchName(setup)}. --no-fetch would read the local branch.`);
    await (beat ? this.wait(name, beat) : this.session.service.start());
    return this.get(name, { root });
  }

  /** Soonest first. It needs no service. */
  async list(): Promise<ScheduleView[]> {
    const views = await Promise.all((await storedSchedules(this.session)).map((schedule) => this.view(schedule)));
    return views.sort((a, b) => (a.next_fire_at ?? "never").localeCompare(b.next_fire_at ?? "never"));
  }

  async get(name: string, choice: ScheduleChoice = {}): Promise<ScheduleView> {
    return this.view(await schedulesIn(await this.session.store()).get(name, this.asking(choice)));
  }

  /**
   * Starts a beat now, even of a paused schedule. If one is at work, gives that one, which cannot take a new `id`.
   * With the `id` of an existing run, it starts nothing.
   */
  async start(name: string, options: ScheduleChoice & { id?: string } = {}): Promise<RunView> {
    const { id } = parseOptions(runOptionsSchema, { id: options.id });
    const { beat } = await this.write(async (writer) => {
      const schedule = await schedulesIn(writer).get(name, this.asking(options));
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
  async trigger(name: string, options: ScheduleChoice & { id?: string; signal?: AbortSignal } = {}): Promise<Beat> {
    return this.wait(name, (await this.start(name, options)).id, options);
  }

  /** Until one of the schedule's beats has left its note. */
  async wait(name: string, beat: string, { signal }: { signal?: AbortSignal } = {}): Promise<Beat> {
    const store = await this.session.store();
    const run = await this.runs.wait(beat, { signal });
    for await (const _ of store.changes.watch({ signal })) {
      if (!(await schedulesIn(store).all()).some((each) => each.name === name && each.beat === beat)) break;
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
    const open = (schedule: Schedule): Promise<string | null> =>
      this.write((writer) => openDue(writer, home, keyOf(schedule)));
    // Before the service starts, or Temporal could run a missed fire unseen.
    const first = await Promise.all(all.map(open));
    if (all.length > 0) await this.session.service.start();

    const drain = async (schedule: Schedule, beat: string | null | undefined): Promise<Beat[]> => {
      if (!beat) return [];
      const backlog = (await schedules.find(keyOf(schedule)))?.owed.length;
      const ended = await this.wait(schedule.name, beat);
      return [ended, ...(backlog ? await drain(schedule, await open(schedule)) : [])];
    };
    return (await Promise.all(all.map((schedule, index) => drain(schedule, first[index])))).flat();
  }

  /** A beat that is running finishes. */
  pause(name: string, choice: ScheduleChoice = {}): Promise<ScheduleView> {
    return this.change(name, choice, ({ paused }) => ({ paused: paused ?? "Paused by the user." }));
  }

  /** The fires that passed while it was paused are not made up for. */
  async resume(name: string, choice: ScheduleChoice = {}): Promise<ScheduleView> {
    const resumed = { paused: null, failures: 0, owed: [], counted_to: Date.now() };
    const view = await this.change(name, choice, ({ paused }) => (paused ? resumed : {}));
    await this.session.service.start();
    return view;
  }

  /** Stops a beat that is running. Earlier beats and their notes stay. Another repository's needs its `root`. */
  async remove(name: string, choice: ScheduleChoice = {}): Promise<ScheduleView> {
    const removed = await this.write(async (writer) => {
      const schedule = await schedulesIn(writer).get(name, this.asking(choice));
      // It cannot be undone, and a second `rm` here must not take the last one that has the name.
      if (isAnothers(schedule, this.asking(choice)))
        throw new UsageError(
          `This repository has no schedule ${name}. To remove the one of ${repositoryOf(schedule)}, give that as --root.`,
        );
      await removeSchedule(writer, schedule);
      return schedule;
    });
    if (removed.beat) await this.runs.stop(removed.beat);
    return this.view(removed);
  }

  private async change(
    name: string,
    choice: ScheduleChoice,
    changes: (schedule: Schedule) => Partial<Schedule>,
  ): Promise<ScheduleView> {
    const changed = await this.write(async (writer) => {
      const schedule = await schedulesIn(writer).get(name, this.asking(choice));
      writer.woke = true;
      return schedulesIn(writer).save({ ...schedule, ...changes(schedule) });
    });
    return this.view(changed);
  }

  /** Its spend includes that of the beat at work, which is stored only as that ends. */
  private async view(schedule: Schedule): Promise<ScheduleView> {
    const beat = schedule.beat && (await (await this.session.store()).runs.find(schedule.beat));
    return viewOf(beat ? { ...schedule, spend: spendAfter(schedule, beat, Date.now()) } : schedule);
  }

  private asking({ root }: ScheduleChoice): Asking {
    return { cwd: this.session.cwd, root };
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
    repository: repositoryOf(schedule),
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
