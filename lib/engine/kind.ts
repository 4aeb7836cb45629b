import type { Journaled } from "./events.js";
import type { Run, RunState } from "./run.js";

/**
 * Each kind of run adds its `setup` and `result` here, by declaration merging in its own `kind.ts`. So the engine is typed
 * by the kinds and imports none of them.
 */
// biome-ignore lint/suspicious/noEmptyInterface: the kinds fill it.
export interface Kinds {}

/** Also the name of the run's workflow. */
export type RunKind = keyof Kinds;

/** What a run was asked to do. It can be large, so it is in the run's `started` event and not in its state. */
export type SetupOf<Kind extends RunKind> = Kinds[Kind]["setup"];

/** A run's outcome. Its fields join the run's view. */
export type ResultOf<Kind extends RunKind> = Kinds[Kind]["result"];

/** A model, and the loop that drives it where that is not Outlast's own. */
export interface ModelUse {
  model: string;
  harness?: string;
}

/** What the store and the workflows need to know of a kind. */
export interface KindDefinition<Kind extends RunKind> {
  /** What the kind's own events change in the run that journals them, which may be a turn under it. */
  fold?(run: RunState, event: Journaled): Partial<RunState> | undefined;
  /** The models that the run calls, if any machine can serve it. By default only the starting machine can. */
  portableModels?(setup: SetupOf<Kind>): ModelUse[] | undefined;
  /** The models that it calls, besides those of its spec. */
  models?(setup: SetupOf<Kind>): string[];
  /** The web addresses that the user gave, where they are in the setup and not in messages. */
  givenAddresses?(setup: SetupOf<Kind>): string[];
  /** How long a worker that died in a local activity goes unnoticed. By default 10 s, which a busy worker needs. */
  taskTimeout?(run: string): "3s" | undefined;
  /** It is woken when its last active child halts, and not by each. */
  waitsForAllChildren?: true;
  /** It is also woken when a run under it begins to wait for a person. */
  watchesQuestions?: true;
  /** What its parent is told when it ends, if that is still at work. */
  messageForParent?(run: Run): string | undefined;
  /** It sets timers by its working time, so it is woken when its clock starts again. */
  hasTimers?: true;
  /** No person starts it, so lists leave it out, and a prefix of an id never means it. */
  isUnlisted?: true;
}

export function defineKind<Kind extends RunKind>(definition: KindDefinition<Kind>): KindDefinition<Kind> {
  return definition;
}
