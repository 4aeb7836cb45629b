import type { ModelUse } from "./kind.js";
import { providerOf, type Wire } from "./models.js";
import type { TurnSpec } from "./spec.js";

/** One of the machines that share a store. `machine` is also the name of its task queue, and `host` is for people. */
export interface Site {
  machine: string;
  host: string;
}

/** Where a tree of runs was started. Only a store that machines can share records it. */
export interface Placement extends Site {
  /** Any worker may serve it. Otherwise only that machine's do. */
  shared: boolean;
}

/** These need a file or a program on the user's machine. */
const LOCAL_WIRES: readonly Wire[] = ["script", "outside"];

/** Any other harness is a program on the user's machine, whatever its model. */
const OWN_LOOP = [undefined, "mock", "noisy", "recorded", "anthropic"];

/** `models` are as a kind's `portableModels` gives them. */
export function needsNoMachine(spec: TurnSpec, models: readonly ModelUse[] | undefined): boolean {
  if (!models || touchesMachine(spec)) return false;
  return models.every(
    ({ model, harness }) => !LOCAL_WIRES.includes(providerOf(model).wire) && OWN_LOOP.includes(harness),
  );
}

/** A sandbox's image is never pulled, so it too is on one machine. */
export function touchesMachine({ roots, read_outside, sandbox, notify, hooked }: TurnSpec): boolean {
  return roots.length > 0 || read_outside || ["process", "docker"].includes(sandbox) || Boolean(notify || hooked);
}
