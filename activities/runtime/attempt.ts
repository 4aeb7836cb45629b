import { ApplicationFailure, Context } from "@temporalio/activity";
import type { Halt, Lineage, NextStep, Progress, ResultOf, Run, RunKind, RunRef, TurnSpec } from "#engine";
import {
  ancestorsOf,
  causeText,
  HaltError,
  heartbeatTimeoutMs,
  isActive,
  messageOf,
  OutlastError,
  ofKind,
  plainCause,
} from "#engine";
import { isFromHere } from "../../lib/store/cluster.js";
import { isDiskFull } from "../../lib/store/disk.js";
import type { Store } from "../../lib/store/store.js";
import type { Environment } from "../../lib/system/handover.js";
import { InstallationError, requireInstallation, watchInstallation } from "../../lib/system/reinstall.js";
import type { TurnHooks } from "../turn/hooks.js";
import { type CredentialGuards, guardsFor } from "./credentials.js";
import { atTimeLimit } from "./deadline.js";
import type { Stops } from "./stops.js";
import type { Transcripts } from "./transcripts.js";

export interface Dependencies {
  store: Store;
  transcripts: Transcripts;
  stops: Stops;
  kinds: KindWorkers;
  /** How many activities the worker runs at once on each task queue. */
  slots: number;
  /** Whether a person can stop or hold up a run in Temporal. Not on the local server, which any local user can reach. */
  obeysTemporal: boolean;
  /** The top-level run of the only tree that this process serves, if it is such a worker. */
  ownTree?: string;
  /** The environment to serve the run in, or why this worker will not. */
  admit(run: Run): Environment | string;
}

/** One try at one activity of a running run. Earlier attempts may still be running. */
export interface Attempt<Kind extends RunKind = RunKind> extends Dependencies, CredentialGuards {
  /** As it was when the attempt began. */
  run: Run<Kind>;
  lineage: Lineage;
  environment: Environment;
  /** The attempt is over, for whatever reason. */
  signal: AbortSignal;
  /** The reason is the user's stop or the run's time limit, not a shutdown or a lost heartbeat. */
  stop: AbortSignal;
  /** Tells the user something, once in the run for each topic. */
  notice(topic: string, text: string): Promise<void>;
}

/**
 * The run of this activity's workflow, or a child that it runs inline, with its ancestors. Anyone can start a workflow;
 * only we can write the store.
 */
export async function authorize(store: Store, input: RunRef | null): Promise<Lineage> {
  const own = Context.current().info.workflowExecution?.workflowId;
  const matches = input && (input.run === own || (store.inline.has(input.run) && ancestorsOf(input.run)[0] === own));
  const lineage = matches ? await store.runs.findLineage(input.run) : undefined;
  if (!lineage) throw ApplicationFailure.nonRetryable("No stored run matches this workflow.", "Unauthorized");
  return lineage;
}

/** Wraps an activity's work in what all share: authorization, heartbeats, the time limit, and a pause on any error. */
export function asActivity<Kind extends RunKind, Input extends RunRef, Output extends Progress<unknown>>(
  dependencies: Dependencies,
  kind: Kind,
  work: (attempt: Attempt<Kind>, input: Input) => Promise<Output>,
): (input: Input) => Promise<Output | NextStep> {
  const { store } = dependencies;
  return async (input) => {
    const lineage = await authorize(store, input);
    const [run] = lineage;
    if (!isActive(run) || run.stopping) return { next: "halted" };

    const environment = dependencies.admit(run);
    if (typeof environment === "string") return halt(store, run, pauseFor(run, environment));
    if (store.reserve.isLow()) return halt(store, run, diskFull(run));

    const { redact, commandEnv } = guardsFor(environment, run.spec);
    const notice = async (topic: string, text: string): Promise<void> => {
      await store.journal.append(run.id, { type: "notice", topic, text });
    };
    const { signal, stop, release } = signalsFor(dependencies, lineage);
    const wasReinstalled = watchInstallation();
    try {
      requireInstallation();
      const own = { run: ofKind(run, kind), lineage, environment, redact, commandEnv, signal, stop, notice };
      const output = await work({ ...dependencies, ...own }, input);
      // Settling is local, while one more step would have to wait for a slot.
      return stop.aborted && output.next === "continue" ? { ...output, next: "halted" } : output;
    } catch (error) {
      if (stop.aborted) return { next: "halted" };
      if (signal.aborted) throw signal.reason;
      if (error instanceof ApplicationFailure) throw error;
      if (wasReinstalled()) {
        await notice("reinstall", "Outlast is being built or installed again. The run carries on once that is done.");
        // Temporal tries the activity again, every few seconds.
        throw new InstallationError();
      }
      if (error instanceof HaltError) return await halt(store, run, error.halt);
      if (isDiskFull(error)) return await halt(store, run, diskFull(run));
      if (error instanceof OutlastError)
        return await halt(store, run, pauseFor(run, workerPrefix(store, run) + redact(error.message)));
      Context.current().log.error("An activity failed", { stack: redact((error as Error).stack ?? "") });
      return await halt(store, run, pauseFor(run, `Outlast hit a fault of its own: ${redact(messageOf(error))}.`));
    } finally {
      release();
    }
  };
}

/** Makes errors of one class fail the run, where they would otherwise pause it. */
export function failingOn<Kind extends RunKind>(
  expected: new () => Error,
  work: (attempt: Attempt<Kind>) => Promise<NextStep>,
): typeof work {
  return (attempt) =>
    work(attempt).catch((error: unknown) => {
      if (!(error instanceof expected)) throw error;
      throw new HaltError({ status: "failed", why: plainCause(attempt.redact(error.message)) });
    });
}

/** Whether the run is still running, and nobody has paused, stopped or resumed it since `seen` was read. */
export function isUninterrupted(run: Run, seen: Run): boolean {
  return isActive(run) && !run.stopping && run.resumed_at === seen.resumed_at;
}

/** The attempt, with its run and lineage as they stand now. */
export async function refresh(attempt: Attempt): Promise<Attempt> {
  const lineage = await attempt.store.runs.lineage(attempt.run.id);
  return { ...attempt, run: lineage[0], lineage };
}

export async function halt(store: Store, seen: Run, outcome: Halt): Promise<NextStep> {
  await store.journal.decide(seen.id, (run) => (isUninterrupted(run, seen) ? [{ type: "halted", ...outcome }] : []));
  return { next: "halted" };
}

function pauseFor(run: Run, message: string): Halt {
  return { status: "paused", why: plainCause(message, run.id) };
}

/** Names a remote worker, since it may lack something, such as a key, that the user's machine has. */
function workerPrefix(store: Store, run: Run): string {
  return isFromHere(store, run) ? "" : `On the worker at ${store.site?.host}: `;
}

function diskFull(run: Run): Halt {
  return pauseFor(run, "The disk is full. Nothing is lost: free some space.");
}

function signalsFor(
  { store, stops }: Dependencies,
  lineage: Lineage,
): Pick<Attempt, "signal" | "stop"> & { release(): void } {
  const context = Context.current();
  // One activity can make several attempts in turn, and a listener would miss a cancellation that came before it.
  context.cancellationSignal.throwIfAborted();
  const over = new AbortController();
  const stopped = new AbortController();
  const end = (reason: unknown, isStop: boolean): void => {
    if (isStop) stopped.abort(reason);
    over.abort(reason);
  };
  const cancel = (): void => {
    const leave = (): void => end(context.cancellationSignal.reason, false);
    // Only the store can say that it is a stop, which ends commands. The request may have overtaken the worker's look.
    if (context.cancellationDetails?.cancelRequested) stops.look().then(leave, leave);
    else leave();
  };
  context.cancellationSignal.addEventListener("abort", cancel);
  const clearDeadline = atTimeLimit(store, lineage, () => end(new Error("Out of time."), true));
  const unwatch = stops.watch({ run: lineage[0].id, onStop: (why) => end(new Error(causeText(why)), true) });
  const heartbeats = context.info.isLocal ? undefined : startHeartbeats(context);
  return {
    signal: over.signal,
    stop: stopped.signal,
    release() {
      context.cancellationSignal.removeEventListener("abort", cancel);
      clearDeadline();
      clearInterval(heartbeats);
      unwatch();
    },
  };
}

const HEARTBEATS_PER_TIMEOUT = 4;

/** Kept for the activity and not the attempt, or a series of short attempts would never send one. */
const lastSent = new WeakMap<Context, number>();

/** Sends heartbeats until the timer is cleared. */
function startHeartbeats(context: Context): NodeJS.Timeout {
  const everyMs = heartbeatTimeoutMs(context.info.taskQueue) / HEARTBEATS_PER_TIMEOUT;
  const sendIfDue = (): void => {
    const now = performance.now();
    const last = lastSent.get(context) ?? now;
    const isDue = now - last >= everyMs;
    lastSent.set(context, isDue ? now : last);
    if (isDue) context.heartbeat();
  };
  sendIfDue();
  return setInterval(sendIfDue, everyMs / 10);
}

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
  /** Whether a spent quota in or under this run, which may be one of the kind's turns, pauses no run above it. */
  pausesAlone?(run: Run): boolean;
}

export type KindWorkers = { [Kind in RunKind]: KindWorker<Kind> };

export function workerOf<Kind extends RunKind>({ kinds }: Dependencies, run: Run<Kind>): KindWorker<Kind> {
  return kinds[run.kind];
}
