import { defineKind } from "#engine";
import type { TestOutcome, TrialPayloads, TrialSetup } from "./model.js";

declare module "../../engine/kind.js" {
  interface Kinds {
    trial: { setup: TrialSetup; result: { test: TestOutcome } };
  }
}

declare module "../../engine/events.js" {
  interface Payloads extends TrialPayloads {}
}

declare module "../../engine/view.js" {
  interface RunView {
    /** Of a coding sweep's trial: how its hidden tests went. */
    test?: TestOutcome;
  }
}

declare module "../../engine/spec.js" {
  interface TurnSpec {
    /** The turn `run` saves its folder after so many steps, for other trials to go on from. */
    fork_points?: { run: string; steps: number[] };
  }
}

export const trial = defineKind<"trial">({});
