import type { Cause, NextStep, RunRef } from "#engine";
import type { Diffstat, Phase, Problem, TaskTerms } from "../task/model.js";
import type { TaskDefinition } from "./tasks.js";

export interface WorkSetup extends TaskTerms {
  /** Empty if they come from `goal`. */
  tasks: TaskDefinition[];
  goal?: string;
  parallel: number;
  /** `base` is the branch to merge into, unless that is the remote's default. */
  pull_request?: { base?: string };
}

export interface WorkPayloads {
  /** The base has been checked and the branch exists. `red` is the gate's output, if it failed there. */
  work_opened: { key: "start"; red?: string };
  /** `key` says how many the run had, so that a list is added only to the one that it was checked against. */
  tasks_added: { key: string; tasks: TaskDefinition[] };
  /** Each task that has failed so far is tried again, with this many more attempts. */
  tasks_retried: { attempts: number };
  /** Said to a task before it had a run. */
  task_steered: { task: string; verb: "send" | "stop" | "resume"; text?: string };
}

export type TaskState = "pending" | "working" | "waiting" | "held" | "landed" | "failed" | "skipped";

export interface TaskView {
  id: string;
  state: TaskState;
  /** The run that `send`, `stop`, `resume` and `diff` take. Null until it has begun. */
  run: string | null;
  /** Null unless it has landed. */
  commit: string | null;
  /** Why it failed, was skipped or is paused. */
  cause: string | null;
  cause_code: Cause["code"] | null;
  /** For a skipped task, the one whose failure holds it up. */
  held_up_by: string | null;
  /** Why its last attempt did not land, until the next one is committed. */
  problem: Problem | null;
  /** Names the files that its agent made and that were not committed, such as ignored ones. */
  left_out: string | null;
  title: string;
  after: string[];
  /** What it is doing, unless it has yet to begin or has ended. */
  phase: Phase | null;
  attempts: number;
  cost_usd: number | null;
  /** Of what it landed, or else of its work so far. */
  diffstat: Diffstat | null;
}

export interface WorkView {
  branch: string;
  base: string;
  tasks: TaskView[];
  /** Whether the gate passed at `base`. Null until that is known, and where there is no common gate. */
  base_passed: boolean | null;
  /** The address of the one that `--pr` opened. */
  pull_request: string | null;
}

export interface WorkActivities {
  advanceWork(input: RunRef): Promise<NextStep>;
}

/** With a number, the name of each of the planner's turns. No task's id begins like it. */
export const PLANNER = "_plan";
