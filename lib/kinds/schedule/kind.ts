import { addressesIn, defineKind } from "#engine";
import type { BeatResult, BeatSetup } from "./model.js";

declare module "../../engine/kind.js" {
  interface Kinds {
    beat: { setup: BeatSetup; result: BeatResult };
  }
}

declare module "../../engine/view.js" {
  interface RunView {
    /** Of a beat: the `kind` of its schedule. */
    schedule_kind?: BeatSetup["task"]["kind"];
  }
}

declare module "../../engine/spec.js" {
  interface TurnSpec {
    /** Of a beat: what `notify` is given. By default, the note's text. */
    notify_format?: "text" | "json";
  }
}

/** A schedule's runs are stored as beats, one for each time that it fires. */
export const beat = defineKind<"beat">({
  isUnlisted: true,
  // An agent may have written a watch, whose addresses were checked then only where they have a scheme.
  givenAddresses: ({ task }) =>
    [("prompt" in task && task.prompt) || "", task.kind === "url" ? task.target : ""].flatMap(addressesIn),
});
