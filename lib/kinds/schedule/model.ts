import { isWithin, type NextStep, oneLine, type RunRef, type Site, type TurnSpec, type Variables } from "#engine";
import { questionOf, type ScanSetup, type ScanView } from "../scan/model.js";

/** An interval counts from the moment that its schedule was made. */
export type Timing = { every_ms: number; timezone: string } | { cron: string; timezone: string };

/** With a `prompt`, a read-only agent is given each change, and its answer is the note. */
export interface Watch {
  kind: "url" | "search" | "folder";
  target: string;
  /** Of a folder: the glob that its files must match. */
  pattern?: string;
  prompt?: string;
  /** Heads every note that has news. */
  label?: string;
}

export type Task =
  { kind: "prompt"; prompt: string } | { kind: "remind"; text: string } | { kind: "scan"; setup: ScanSetup } | Watch;

/** What a schedule was asked to be. It is stored, so it gains only optional fields and never holds a key. */
export interface Definition {
  /** Unique within its repository. */
  name: string;
  /** The top of its checkout, or else its folder. Version 0.1.0 stored none, so read it with `repositoryOf`. */
  repository?: string;
  task: Task;
  timing: Timing;
  /** How many of the latest missed fires run after downtime. */
  catchup: number;
  /** Of each beat. */
  spec: TurnSpec;
  max_daily_cost_usd: number | null;
  /** PATH and the providers' addresses, as they were where it was made. */
  variables: Variables;
}

export interface Schedule extends Definition {
  /** Only where another schedule had taken the name as its key. Read it with `keyOf`. */
  key?: string;
  site?: Site;
  created_at: number;
  /** Why it is paused, if it is. */
  paused: string | null;
  /** Every fire up to this moment has been run, skipped or put in `owed`. */
  counted_to: number;
  /** Fires that wait for their turn, oldest first. */
  owed: number[];
  /** The beat that has yet to leave its note. There is never a second. */
  beat: string | null;
  last: { run: string; fired_at: number; status: NoteStatus; summary: string } | null;
  beats: number;
  skipped: number;
  /** In a row. */
  failures: number;
  /** The providers that have answered its beats. */
  answered?: string[];
  spend: { day: string; day_usd: number; total_usd: number | null };
}

export interface BeatSetup {
  task: Task;
  /** Its schedule's name, and its key if that differs. */
  schedule: string;
  key?: string;
  fired_at: number;
}

/** A beat that ran a scan has its view too. */
export interface BeatResult extends Partial<ScanView> {
  /** It has nothing to tell. */
  quiet?: boolean;
  /** A limit cut its scan short after some progress, and the next beat goes on from there. */
  goes_on?: boolean;
}

/** `quiet` is a beat that found nothing to tell. */
export type NoteStatus = "news" | "quiet" | "failed" | "stopped";

export interface Note {
  id: number;
  schedule: string;
  /** The beat that left it. */
  run: string;
  folder: string;
  status: NoteStatus;
  text: string;
  cost_usd: number | null;
  created_at: string;
  /** The turn that was given it. */
  read_by: string | null;
}

/** What a watch remembers: a page's text, the results seen, or a folder's files, each under its name. */
export type WatchState = Record<string, string>;

/** The input of a workflow that a Temporal Schedule starts. It has no run yet. */
export interface Fire {
  /** Its key. */
  schedule: string;
}

export interface BeatActivities {
  /** Stores this workflow's run, if its schedule has a fire due. */
  openBeat(input: Fire): Promise<RunRef | null>;
  advanceBeat(input: RunRef): Promise<NextStep>;
}

export const MAX_FAILURES = 3;
export const MAX_NOTE_LENGTH = 20_000;
/** A fire that is served later than this was missed. It is also the shortest catch-up window that Temporal takes. */
export const LATE_MS = 10_000;

/** Unique in the store. It names the schedule's row, its Temporal Schedule and its beats. */
export function keyOf({ key, name }: Pick<Schedule, "key" | "name">): string {
  return key ?? name;
}

export function isWatch(task: Task): task is Watch {
  return "target" in task;
}

/** The folder that its notes belong to. For a scan of a subfolder, the folder where it was set up. */
export function folderOf({ task, spec }: Pick<Definition, "task" | "spec">): string {
  const { cwd, roots } = spec;
  const [root = cwd] = roots;
  return task.kind === "scan" && isWithin(task.setup.repository, cwd) && isWithin(cwd, root) ? cwd : root;
}

export function taskTitle(task: Task): string {
  if (task.kind === "scan") return `scan${task.setup.fix ? " and fix" : ""}: ${oneLine(questionOf(task.setup), 100)}`;
  return `${task.kind}: ${oneLine(isWatch(task) ? task.target : task.kind === "remind" ? task.text : task.prompt, 100)}`;
}
