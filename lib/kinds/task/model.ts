import type { NextStep, Run, RunRef, WorktreeSetup } from "#engine";
import type { Gate } from "../pattern/model.js";
import type { FindingData } from "../scan/model.js";
import type { Trials } from "./trials.js";

export interface Diffstat {
  files: number;
  insertions: number;
  deletions: number;
}

/** What all the tasks under one run share. */
export interface TaskTerms {
  /** The top of the user's checkout. */
  repository: string;
  branch: string;
  /** The commit that the branch starts from. */
  base: string;
  /** The folder that holds the tasks' worktrees. */
  worktrees: string;
  gate?: string;
  gate_timeout_ms: number;
  protect: string[];
  setup?: WorktreeSetup;
  lacks_lfs?: boolean;
  max_attempts: number;
}

/** The name of the child that checks the base. No task's id begins like it. */
export const BASE_CHECK = "_base";

export interface TaskSetup {
  /** Without it, no agent works: the run only finds out whether the set-up and the gate pass at `base`. */
  text?: string;
  /** What its first attempt is told besides its text. */
  background?: string;
  base: string;
  branch: string;
  gate?: Gate;
  max_attempts: number;
  /** Git is set to use LFS, which is not installed. */
  lacks_lfs?: boolean;
  /** The task fixes this. It lands only with a test that fails without the fix, and its branch is made as it lands. */
  finding?: FindingData;
  /** A check of the base fails, unless the gate passes there every time. */
  must_pass?: true;
}

/**
 * What a task does next. The usual way is down this list. A conflict or a red gate leads back to `brief`, and a change
 * to the dependencies leads from `clean` through `setup`. A fix skips `queue`. Only it has a `split`, and a
 * `stage` and a `trial` for each further run of the gate.
 */
export type Phase =
  | "checkout"
  | "setup"
  | "brief"
  | "agent"
  | "save"
  | "clean"
  | "queue"
  | "rebase"
  | "gate"
  | "split"
  | "stage"
  | "trial"
  | "land"
  | "close";

/** Why an attempt's work did not land. */
export type ProblemCode =
  "unchanged" | "markers" | "unresolved" | "conflict" | "setup" | "red" | "weakened" | "unproved" | "message";

export interface Problem {
  code: ProblemCode;
  /** One sentence, for a person. */
  summary: string;
  /** Of a conflict, the files that it is in. */
  files?: string[];
}

export interface TaskProgress {
  /** The number of moves so far, which keys each effect. */
  step: number;
  phase: Phase;
  /** The phase that follows `setup`. */
  after_setup: Phase;
  /** The attempts that have ended. */
  attempts: number;
  /** In place of the setup's, once it has been given more. */
  max_attempts?: number;
  /** The branch's tip that the work is on top of. */
  onto?: string;
  /** The work so far, as one commit whose parent is `onto`. It has passed no gate unless it has `landed`. */
  commit?: string;
  diffstat?: Diffstat;
  /** Set while it is in the merge queue, which is in this order. */
  queued_at?: number | null;
  /** The last attempt's own account of its work. Of a check of the base, the gate's output. */
  report?: string;
  /** The files that the agent made and that were not committed. */
  left_out?: string | null;
  problem?: Problem | null;
  /** The files that have had conflicts. */
  conflicted?: string[];
  /** Set if this task or one before it has changed tests that no person approved: the commit whose tests still bind. */
  tests_from?: string | null;
  trials?: Trials;
  /** Which of the user's messages the latest attempt was given. */
  messages: [from: number, to: number];
  halted_at?: number;
  /** Why it fails once its worktree is removed. */
  failure?: Run["why"];
  landed?: true;
}

const NOT_BEGUN: TaskProgress = {
  step: 0,
  phase: "checkout",
  after_setup: "brief",
  attempts: 0,
  messages: [0, 0],
};

export interface TaskPayloads {
  /** `key` is the step that it ends. `evidence` goes with a problem, to the next attempt. */
  task_moved: { key: string; changes: Partial<TaskProgress>; evidence?: string };
  /** It may make this many more attempts. */
  task_retried: { attempts: number };
}

export interface TaskActivities {
  advanceTask(input: RunRef): Promise<NextStep>;
}

export function progressOf(run: Pick<Run, "task">): TaskProgress {
  return run.task ?? NOT_BEGUN;
}

/** Keeps a task's work while it has not landed. It is no branch, so git's usual lists leave it out. */
export function savedWorkRef(run: string): string {
  return `refs/outlast/work/${run.replaceAll(".", "%2e").replaceAll(":", "%3a")}`;
}

/** A part of a run's answer, which its view replaces once the branch is merged. */
export function mergeAdvice(run: string): string {
  return `Bring it in with \`outlast merge ${run}\`.`;
}
