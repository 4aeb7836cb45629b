import { defineKind, typedAddressesIn } from "#engine";
import type { WorkPayloads, WorkSetup, WorkView } from "./model.js";

declare module "../../engine/kind.js" {
  interface Kinds {
    work: { setup: WorkSetup; result: Partial<WorkView> };
  }
}

declare module "../../engine/events.js" {
  interface Payloads extends WorkPayloads {}
}

declare module "../../engine/view.js" {
  interface RunView extends Partial<Omit<WorkView, "branch">> {
    /** Null for a fix that has left none. */
    branch?: string | null;
  }
}

declare module "../../engine/run.js" {
  interface RunState {
    /** How often tasks have been steered before they began. */
    steerings?: number;
  }
}

export const work = defineKind<"work">({
  givenAddresses: ({ goal = "" }) => typedAddressesIn(goal),
  watchesQuestions: true,
  fold: (run, { type }) => (type === "task_steered" ? { steerings: (run.steerings ?? 0) + 1 } : undefined),
});
