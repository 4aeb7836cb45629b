import { type Assignment, type CallRef, callsOf, defineKind, type NextStep, type Progress, type RunRef } from "#engine";
import { addCounts, type FaultCounts } from "../fleet/faults.js";
import { isSeat } from "../fleet/model.js";
import { reportOf } from "./delegation.js";
import type { TurnFaults } from "./faults.js";

declare module "../../engine/kind.js" {
  interface Kinds {
    turn: { setup: undefined; result: undefined };
  }
}

declare module "../../engine/spec.js" {
  interface TurnSpec {
    /** Of the run that was given them, and of each run under it that they may hit. */
    faults?: TurnFaults;
    /** A sub-agent that its parent did not start, and so would not collect. */
    tells_parent?: true;
  }
}

declare module "../../engine/run.js" {
  interface RunState {
    /** In this turn alone. */
    faults_fired?: FaultCounts;
  }
}

/** A turn is asked in messages, so it has no setup. */
export const TURN: Assignment<"turn"> = { kind: "turn", setup: undefined };

const isDelegation = (tool: string): boolean => tool.startsWith("delegate");

export const turn = defineKind<"turn">({
  fold({ open_delegations, faults_fired = {} }, event) {
    if (event.type === "fault_fired") return { faults_fired: addCounts(faults_fired, { [event.kind]: 1 }) };
    if (event.type === "reply")
      return { open_delegations: callsOf(event.parts).filter(({ name }) => isDelegation(name)).length };
    if (event.type === "result" && open_delegations && isDelegation(event.tool))
      return { open_delegations: open_delegations - 1 };
  },
  messageForParent: (run) => run.spec.tells_parent && reportOf(run),
  // A fleet starts hundreds of turns. With 3 s, their tasks would keep expiring in the queue.
  taskTimeout: (run) => (isSeat(run) ? undefined : "3s"),
});

export interface TurnActivities {
  /** Calls the model, unless the journal shows that something else comes next. */
  step(input: RunRef): Promise<NextStep>;
  callTool(input: CallRef): Promise<NextStep>;
  setUpTurn(input: RunRef): Promise<Progress<true>>;
  /** Runs a harness to its end, or reattaches to one. */
  runHarness(input: RunRef): Promise<NextStep>;
}
