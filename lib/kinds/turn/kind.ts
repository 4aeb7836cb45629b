import type { CallRef, RunRef, Verdict } from "../../engine/contract.js";
import type { Assignment } from "../../engine/events.js";
import { defineKind } from "../../engine/kind.js";
import { isSeat } from "../fleet/model.js";

declare module "../../engine/kind.js" {
  interface Kinds {
    turn: { setup: undefined; result: undefined };
  }
}

/** A turn is asked in messages, so it has no setup. */
export const TURN: Assignment<"turn"> = { kind: "turn", setup: undefined };

export const turn = defineKind<"turn">({
  // A fleet's turns come by the hundred. Given as little, their tasks would expire while queued, again and again.
  taskTimeout: (run) => (isSeat(run) ? undefined : "3s"),
});

export interface TurnActivities {
  /** Calls the model, unless the journal shows that something else comes next. */
  think(input: RunRef): Promise<Verdict>;
  callTool(input: CallRef): Promise<Verdict>;
  /** Drives a foreign loop to its end, or reattaches to one. */
  runHarness(input: RunRef): Promise<Verdict>;
}
