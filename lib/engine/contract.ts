import type { RunKind } from "./kind.js";

/** All that passes between workflows and activities, and so all that Temporal's history holds. */

export interface RunRef {
  run: string;
}

export interface TurnRef extends RunRef {
  /** Its model and tools answer at once, so that all its activities can be local. */
  instant?: boolean;
}

export interface ChildRef extends TurnRef {
  kind: RunKind;
}

export interface CallRef extends RunRef {
  call: string;
}

/** The store has news for this run. With `interrupt`, the work in hand should not be waited for. */
export interface Wake extends RunRef {
  interrupt?: boolean;
}

export const WAKE_SIGNAL = "wake";

/** `read` and `quick` are local activities, and `read` and `web` run beside their like. `long` has slots of its own. */
export type Lane = "read" | "web" | "quick" | "write" | "long";

export function isLocal(lane: Lane): boolean {
  return lane === "read" || lane === "quick";
}

export interface OpenCall {
  call: string;
  lane: Lane;
}

/** Advice to the workflow. Each activity checks the store again, so a stale or forged verdict causes no effect. */
export type Verdict = Next & {
  /** Children that are in the store and have no workflow yet. */
  start?: ChildRef[];
};

type Next =
  | { next: "think" }
  | { next: "call"; calls: OpenCall[] }
  /** The model is called by another maker's loop. */
  | { next: "harness" }
  /** Nothing can happen until the run is woken, or `for_ms` have passed. */
  | { next: "wait"; for_ms?: number }
  /** The run has halted, or was asked to. */
  | { next: "rest" };

/** From an activity that a workflow asks until it has an answer. */
export type Progress<T> = Verdict | { next: "done"; value: T; start?: ChildRef[] };

export interface RunActivities {
  /** Does what follows a halt or a wait: finishes a stop, tidies up and notifies. */
  settle(input: RunRef & { cancelled?: boolean }): Promise<Verdict>;
}

export function longQueue(taskQueue: string): string {
  return `${taskQueue}.long`;
}
