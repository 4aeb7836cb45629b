import { defineKind, typedAddressesIn } from "#engine";
import { progressOf, type TaskPayloads, type TaskProgress, type TaskSetup } from "./model.js";

declare module "../../engine/kind.js" {
  interface Kinds {
    task: { setup: TaskSetup; result: undefined };
  }
}

declare module "../../engine/events.js" {
  interface Payloads extends TaskPayloads {}
}

declare module "../../engine/run.js" {
  interface RunState {
    task?: TaskProgress;
  }
}

export const task = defineKind<"task">({
  // A person wrote it, or approved it. A finding is a model's text.
  givenAddresses: ({ text = "", finding }) => (finding ? [] : typedAddressesIn(text)),
  fold(run, event) {
    const progress = progressOf(run);
    if (event.type === "task_moved") return { task: { ...progress, ...event.changes, step: progress.step + 1 } };
    if (event.type === "halted" && run.kind === "task") return { task: { ...progress, halted_at: event.at } };
    if (event.type === "task_retried")
      return { task: { ...progress, max_attempts: progress.attempts + event.attempts } };
  },
});
