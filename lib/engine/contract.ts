import type { RunKind } from "./kind.js";

/** All that passes between workflows and activities, and so all that Temporal's history holds. */

export interface RunRef {
  run: string;
}

export interface TurnRef extends RunRef {
  /** Its model and tools return immediately, so that all its activities can be local. */
  instant?: boolean;
}

export interface ChildRef extends TurnRef {
  kind: RunKind;
}

export interface CallRef extends RunRef {
  call: string;
}

/** The run has new events. With `interrupt`, the workflow does not wait for running activities. */
export interface Wake extends RunRef {
  interrupt?: boolean;
}

export const WAKE_SIGNAL = "wake";

/** `read` and `quick` are local activities. `read` and `web` calls run in parallel. `long` has its own slots. */
export type Lane = "read" | "web" | "quick" | "write" | "long";

export function isLocal(lane: Lane): boolean {
  return lane === "read" || lane === "quick";
}

export interface OpenCall {
  call: string;
  lane: Lane;
}

/** What the workflow does next. Each activity checks the store again, so a stale or forged one has no effect. */
export type NextStep = Step & {
  /** Children that are in the store and have no workflow yet. */
  start?: ChildRef[];
};

type Step =
  | { next: "continue" }
  | { next: "call"; calls: OpenCall[] }
  /** The run's worktree has yet to be set up. */
  | { next: "setup" }
  /** A third-party agent loop calls the model. */
  | { next: "harness" }
  /** Nothing can happen until the run is woken, or `for_ms` have passed. */
  | { next: "wait"; for_ms?: number }
  /** The run has halted, or was asked to. */
  | { next: "halted" };

/** From an activity that the workflow repeats until it is done. */
export type Progress<T> = NextStep | { next: "done"; value: T; start?: ChildRef[] };

export interface RunActivities {
  /** After a halt or a wait: finishes a stop, cleans up and notifies. */
  settle(input: RunRef): Promise<NextStep>;
  /** Someone has cancelled the workflow in Temporal. */
  cancelled(input: RunRef): Promise<void>;
}

export function longQueue(taskQueue: string): string {
  return `${taskQueue}.long`;
}

/** In the name of each task queue of a cluster, which is all that a workflow knows of where it runs. */
export const CLUSTER_MARK = ".cluster";

/** A cluster's Temporal may bill each heartbeat, and a slow network must not make it repeat a paid call. */
export function heartbeatTimeoutMs(taskQueue: string): number {
  return taskQueue.includes(CLUSTER_MARK) ? 20_000 : 4000;
}
