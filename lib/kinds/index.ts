import type { Assignment, Journaled, KindDefinition, ModelUse, RunKind, RunState } from "#engine";
import { fix } from "./fix/kind.js";
import { fleet } from "./fleet/kind.js";
import { pattern } from "./pattern/kind.js";
import { scan } from "./scan/kind.js";
import { beat } from "./schedule/kind.js";
import { sweep } from "./sweep/kind.js";
import { task } from "./task/kind.js";
import { trial } from "./trial/kind.js";
import { turn } from "./turn/kind.js";
import { work } from "./work/kind.js";

// The published types keep only the imports that they name, and each of these modules adds to the engine's types.
export type { beat, fix, fleet, pattern, scan, sweep, task, trial, turn, work };

export const KINDS: { [Kind in RunKind]: KindDefinition<Kind> } = {
  turn,
  pattern,
  fleet,
  sweep,
  trial,
  scan,
  beat,
  work,
  task,
  fix,
};

export function foldOfKinds(run: RunState, event: Journaled): Partial<RunState> {
  return Object.assign({}, ...Object.values(KINDS).map((kind) => kind.fold?.(run, event)));
}

export function portableModels<Kind extends RunKind>({ kind, setup }: Assignment<Kind>): ModelUse[] | undefined {
  return KINDS[kind].portableModels?.(setup);
}

export function modelsOf<Kind extends RunKind>({ kind, setup }: Assignment<Kind>): string[] {
  return KINDS[kind].models?.(setup) ?? [];
}

export function taskTimeoutOf({ run, kind }: { run: string; kind: RunKind }): "3s" | "10s" {
  return KINDS[kind].taskTimeout?.(run) ?? "10s";
}
