import type { CallRef, RunRef, Verdict } from "../../engine/contract.js";

export interface TurnActivities {
  /** Calls the model, unless the journal shows that something else comes next. */
  think(input: RunRef): Promise<Verdict>;
  callTool(input: CallRef): Promise<Verdict>;
  /** Drives a foreign loop to its end, or reattaches to one. */
  runHarness(input: RunRef): Promise<Verdict>;
}
