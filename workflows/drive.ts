import {
  ApplicationFailure,
  CancellationScope,
  condition,
  continueAsNew,
  defineSignal,
  isCancellation,
  ParentClosePolicy,
  setHandler,
  startChild,
  workflowInfo,
} from "@temporalio/workflow";
import type { RunActivities } from "../lib/engine/contract.js";
import {
  type ChildRef,
  type Progress,
  type RunRef,
  type Verdict,
  WAKE_SIGNAL,
  type Wake,
} from "../lib/engine/contract.js";
import { taskTimeoutOf } from "../lib/kinds/index.js";
import { localActivities } from "./activities.js";

// The codec turns a payload without our signature into null, so every input and result here may be null.
const wake = defineSignal<[Wake | null]>(WAKE_SIGNAL);

const { settle } = localActivities<RunActivities>();

/** Replaying this many events takes well under a second, which keeps recovery quick however long the run is. */
const LONGEST_HISTORY = 2000;

/** What a run's workflow code is given. */
export interface RunContext {
  run: string;
  /** Asks until there is an answer, sleeping while told to wait. If the run halts meanwhile, this never returns. */
  until<T>(ask: () => Promise<Progress<T> | null>): Promise<T>;
}

/** Takes workflow code back to `drive`, from however deep in a strategy or a pattern. */
class Unwinding {
  constructor(readonly verdict: Verdict) {}
}

export function isUnwinding(error: unknown): boolean {
  return error instanceof Unwinding || isCancellation(error);
}

/**
 * The life of every run: `advance` is called again and again until the run halts, with a sleep wherever it must wait.
 * The journal says where the run stands, so a fresh execution with the same input carries on from there.
 */
export async function drive(
  input: RunRef | null,
  advance: (self: RunContext) => Promise<Verdict | null>,
): Promise<void> {
  const run = workflowInfo().workflowId;
  if (input?.run !== run)
    throw ApplicationFailure.nonRetryable("This workflow was not started by Outlast.", "Unsigned");

  // Noted before the store is read, so that news which arrives during the read is never slept through.
  let wakes = 0;
  let work: CancellationScope | undefined;
  setHandler(wake, (news) => {
    // One without our signature may be from a worker with a newer key, and to read the store again does no harm.
    wakes += 1;
    if (news?.run === run && news.interrupt) work?.cancel();
  });

  const sleep = (heard: number, ms: number | undefined): Promise<unknown> =>
    ms === undefined ? condition(() => wakes > heard) : condition(() => wakes > heard, ms);

  async function until<T>(ask: () => Promise<Progress<T> | null>): Promise<T> {
    while (!isLong()) {
      const heard = wakes;
      const progress = await ask().then(startChildren);
      if (progress?.next === "done") return progress.value;
      if (progress?.next === "rest") throw new Unwinding(progress);
      if (progress?.next === "wait") await sleep(heard, progress.for_ms);
    }
    throw new Unwinding({ next: "think" });
  }

  try {
    while (!isLong()) {
      const heard = wakes;
      work = new CancellationScope();
      const verdict = await work.run(() => advance({ run, until })).catch(interrupted);
      if (verdict?.next !== "wait" && verdict?.next !== "rest") continue;

      const settling = wakes;
      const settled: Verdict | null = await settle({ run });
      if (settled?.next === "rest" && wakes === settling) return;
      if (verdict.next === "wait") await sleep(heard, verdict.for_ms);
    }
  } catch (error) {
    if (isCancellation(error)) {
      await CancellationScope.nonCancellable(() => settle({ run, cancelled: true }));
    }
    throw error;
  }
  await continueAsNew(input);
}

function isLong(): boolean {
  return workflowInfo().continueAsNewSuggested || workflowInfo().historyLength >= LONGEST_HISTORY;
}

/** Starts the children that a verdict names. They outlive this workflow, and report through the store. */
export async function startChildren<V extends Pick<Verdict, "start"> | null>(verdict: V): Promise<V> {
  const start = ({ kind, ...child }: ChildRef): Promise<unknown> =>
    startChild(kind, {
      workflowId: child.run,
      args: [child],
      parentClosePolicy: ParentClosePolicy.ABANDON,
      workflowTaskTimeout: taskTimeoutOf({ run: child.run, kind }),
    });
  const children = verdict?.start;
  // A child that fails to start here has been started by a wake, or will be when the worker reconciles.
  if (children) await CancellationScope.nonCancellable(() => Promise.allSettled(children.map(start)));
  return verdict;
}

/** An interrupt cancels only the work in hand. A cancellation of the whole workflow goes on up. */
function interrupted(error: unknown): Verdict {
  if (error instanceof Unwinding) return error.verdict;
  if (!isCancellation(error) || CancellationScope.current().consideredCancelled) throw error;
  return { next: "rest" };
}
