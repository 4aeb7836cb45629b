import {
  ActivityCancellationType,
  type ActivityOptions,
  ApplicationFailure,
  CancellationScope,
  condition,
  continueAsNew,
  defineSignal,
  isCancellation,
  ParentClosePolicy,
  proxyActivities,
  proxyLocalActivities,
  setHandler,
  startChild,
  workflowInfo,
} from "@temporalio/workflow";
import type { ChildRef, Lane, NextStep, Progress, RunActivities, RunRef, Wake } from "#engine";
import { heartbeatTimeoutMs, isLocal, longQueue, WAKE_SIGNAL } from "#engine";
import { taskTimeoutOf } from "../lib/kinds/index.js";

// Attempts are unlimited: a dead worker must not use up a provider's retries, which the journal counts instead.
const retry = { initialInterval: "100ms", backoffCoefficient: 1.5, maximumInterval: "5s" } as const;

const heartbeating: ActivityOptions = {
  startToCloseTimeout: "30 days",
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
  retry,
};

/** Local activities, for work that is short and can be repeated. */
export function localActivities<Activities>(): Activities {
  // The server gives up on a workflow task after 30 minutes. A wait of over a second is left to a timer.
  return proxyLocalActivities({ startToCloseTimeout: "25 minutes", localRetryThreshold: "1s", retry }) as Activities;
}

export function activitiesIn<Activities>(lane: Lane): Activities {
  if (isLocal(lane)) return localActivities();
  const own = workflowInfo().taskQueue;
  const taskQueue = lane === "long" ? longQueue(own) : undefined;
  return proxyActivities({ ...heartbeating, heartbeatTimeout: heartbeatTimeoutMs(own), taskQueue }) as Activities;
}

// The codec turns a payload without our signature into null, so every input and result here may be null.
const wake = defineSignal<[Wake | null]>(WAKE_SIGNAL);

const { settle, cancelled } = localActivities<RunActivities>();

/** Replaying this many events takes well under a second, which keeps recovery quick however long the run is. */
const MAX_HISTORY_LENGTH = 2000;

/** What a run's workflow code is given. */
export interface RunContext {
  run: string;
  /** Repeats `ask` until it is done, sleeping when told to wait. If the run halts meanwhile, this never returns. */
  until<T>(ask: () => Promise<Progress<T> | null>): Promise<T>;
}

/** Thrown to return to `drive` from any depth of a strategy or a pattern. */
class Unwinding {
  constructor(readonly nextStep: NextStep) {}
}

export function isUnwinding(error: unknown): boolean {
  return error instanceof Unwinding || isCancellation(error);
}

/**
 * The loop of every workflow: calls `advance` until the run halts, and sleeps when told to wait. The run's state is in
 * the journal, so a fresh execution with the same input continues where the last one stopped.
 */
export async function drive(
  input: RunRef | null,
  advance: (self: RunContext) => Promise<NextStep | null>,
): Promise<void> {
  const run = workflowInfo().workflowId;
  if (input?.run !== run)
    throw ApplicationFailure.nonRetryable("This workflow was not started by Outlast.", "Unsigned");

  // Read before each activity, so that a wake which arrives during the activity is not missed.
  let wakes = 0;
  let work: CancellationScope | undefined;
  setHandler(wake, (signal) => {
    // An unsigned wake may be from a worker with a newer key, and reading the store again does no harm.
    wakes += 1;
    if (signal?.run === run && signal.interrupt) work?.cancel();
  });

  const sleep = (seen: number, ms: number | undefined): Promise<unknown> =>
    ms === undefined ? condition(() => wakes > seen) : condition(() => wakes > seen, ms);

  async function until<T>(ask: () => Promise<Progress<T> | null>): Promise<T> {
    while (!isHistoryLong()) {
      const seen = wakes;
      const progress = await ask().then(startChildren);
      if (progress?.next === "done") return progress.value;
      if (progress?.next === "halted") throw new Unwinding(progress);
      if (progress?.next === "wait") await sleep(seen, progress.for_ms);
    }
    throw new Unwinding({ next: "continue" });
  }

  // A cancel in Temporal is only a request. If the worker grants it, it comes back as a stop in the store.
  CancellationScope.current().cancelRequested.catch(() => CancellationScope.nonCancellable(() => cancelled({ run })));

  await CancellationScope.nonCancellable(async () => {
    while (!isHistoryLong()) {
      const seen = wakes;
      work = new CancellationScope();
      const nextStep = await work.run(() => advance({ run, until })).catch(afterError);
      if (nextStep?.next !== "wait" && nextStep?.next !== "halted") continue;

      const settling = wakes;
      const settled: NextStep | null = await settle({ run });
      if (settled?.next === "halted" && wakes === settling) return;
      if (nextStep.next === "wait") await sleep(seen, nextStep.for_ms);
    }
    await continueAsNew(input);
  });
}

function isHistoryLong(): boolean {
  return workflowInfo().continueAsNewSuggested || workflowInfo().historyLength >= MAX_HISTORY_LENGTH;
}

/** Starts the children that `nextStep` names. They outlive this workflow, and report through the store. */
export async function startChildren<V extends Pick<NextStep, "start"> | null>(nextStep: V): Promise<V> {
  const start = ({ kind, ...child }: ChildRef): Promise<unknown> =>
    startChild(kind, {
      workflowId: child.run,
      args: [child],
      parentClosePolicy: ParentClosePolicy.ABANDON,
      workflowTaskTimeout: taskTimeoutOf({ run: child.run, kind }),
    });
  const children = nextStep?.start;
  // A child that fails to start here has been started by a wake, or will be when the worker reconciles.
  if (children) await CancellationScope.nonCancellable(() => Promise.allSettled(children.map(start)));
  return nextStep;
}

/** An interrupt cancels only the current work. */
function afterError(error: unknown): NextStep {
  if (error instanceof Unwinding) return error.nextStep;
  if (!isCancellation(error)) throw error;
  return { next: "halted" };
}
