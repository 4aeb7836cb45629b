import { defineKind } from "#engine";
import type { FixSetup, FixView } from "./model.js";

declare module "../../engine/kind.js" {
  interface Kinds {
    fix: { setup: FixSetup; result: Partial<FixView> };
  }
}

declare module "../../engine/view.js" {
  interface RunView extends Partial<Omit<FixView, "branch" | "base">> {
    /** Of a run that has a branch: the user's branch that it has been merged into. A list of runs leaves it out. */
    merged_into?: string;
  }
}

export const fix = defineKind<"fix">({});
