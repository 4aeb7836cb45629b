import type { RunRef, Verdict } from "../../engine/contract.js";

export interface SweepActivities {
  /** Scores the fleets that have ended, and makes others to take their places. */
  advanceSweep(input: RunRef): Promise<Verdict>;
}
