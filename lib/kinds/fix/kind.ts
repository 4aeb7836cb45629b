import { defineKind } from "#engine";
import type { FixSetup, FixView } from "./model.js";

declare module "../../engine/kind.js" {
  interface Kinds {
    fix: { setup: FixSetup; result: Partial<FixView> };
  }
}

declare module "../../engine/view.js" {
  interface RunView extends Partial<Omit<FixView, "branch" | "base">> {}
}

export const fix = defineKind<"fix">({});
