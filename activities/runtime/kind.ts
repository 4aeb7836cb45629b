import type { ResultOf, RunKind } from "../../lib/engine/kind.js";
import type { Run } from "../../lib/engine/run.js";
import type { TurnSpec } from "../../lib/engine/spec.js";
import type { Store } from "../../lib/store/store.js";
import type { TurnHooks } from "../turn/hooks.js";
import type { Dependencies } from "./attempt.js";

/** A kind of run, as the worker serves it. */
export interface KindWorker<Kind extends RunKind> {
  /** Those that its workflow calls. */
  activities(dependencies: Dependencies): object;
  /** Its part in a turn whose spec shows it to be one of this kind's. */
  turnHooks?(spec: TurnSpec): TurnHooks | undefined;
  /** Removes what the run keeps outside the store, once it no longer needs it. */
  cleanUp?(store: Store, run: Run<Kind>): Promise<void>;
  resultWhenStopped?(store: Store, run: Run<Kind>): Promise<ResultOf<Kind> | undefined>;
  /** Tells the user that the run has halted or waits. By default, `notify` does. */
  announce?(store: Store, run: Run<Kind>): Promise<void>;
  /** The providers that answered the runs which this one carries on from. By default, its conversation's turns. */
  answeredBefore?(store: Store, run: Run<Kind>): Promise<string[]>;
  /** A provider that one run under it cannot reach fails the whole tree. */
  failsAsWhole?: true;
}

export type KindWorkers = { [Kind in RunKind]: KindWorker<Kind> };

export function workerOf<Kind extends RunKind>({ kinds }: Dependencies, run: Run<Kind>): KindWorker<Kind> {
  return kinds[run.kind];
}
