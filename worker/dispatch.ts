import { isGrpcServiceError, type WorkflowIdConflictPolicy } from "@temporalio/client";
import { type ChildRef, groupBy, WAKE_SIGNAL, type Wake } from "#engine";
import { taskTimeoutOf } from "../lib/kinds/index.js";
import type { Store } from "../lib/store/store.js";
import type { DueWake } from "../lib/store/wakes.js";
import type * as workflows from "../workflows/index.js";
import { logFailure } from "./log.js";
import type { Queue } from "./queues.js";
import { sleepUnlessAborted } from "./sleep.js";

const INVALID_ARGUMENT = 3;
/** How long the outbox waits for a delivery before it goes on without it. */
const TIMEOUT_MS = 250;
const RETRY_MS = 2000;

/** Signals the run's workflow, starting one if there is none. */
export async function wake(
  { client, taskQueue }: Queue,
  { run, kind, interrupt }: Wake & ChildRef,
  workflowIdConflictPolicy: WorkflowIdConflictPolicy = "USE_EXISTING",
): Promise<void> {
  await client.workflow.signalWithStart(kind satisfies keyof typeof workflows, {
    workflowId: run,
    workflowIdConflictPolicy,
    taskQueue,
    args: [{ run }],
    signal: WAKE_SIGNAL,
    signalArgs: [{ run, interrupt }],
    workflowTaskTimeout: taskTimeoutOf({ run, kind }),
  });
}

/** Temporal's reason, if it rejected the request as invalid, so that a retry is useless. */
export function rejectionReason(error: unknown): string | undefined {
  const cause = error instanceof Error && error.cause;
  return isGrpcServiceError(cause) && cause.code === INVALID_ARGUMENT ? cause.message : undefined;
}

/** Empties the store's outbox into Temporal until `signal` fires. A run's wakes keep their order, and delay no other's. */
export async function dispatch(store: Store, queue: Queue, signal: AbortSignal): Promise<void> {
  const deliveries = new Map<string, Promise<unknown>>();

  const deliver = async (run: string, wakes: DueWake[]): Promise<void> => {
    try {
      for (const due of wakes) {
        await wake(queue, due).catch((error: unknown) => {
          // The reconciler gets the same rejection, and pauses the run.
          if (!rejectionReason(error)) throw error;
        });
        await store.wakes.delivered(due.seq);
      }
    } catch (error) {
      logFailure(`Could not wake ${run}`)(error);
      await sleepUnlessAborted(RETRY_MS, signal);
    }
    deliveries.delete(run);
  };

  const poll = async (): Promise<void> => {
    const due = await store.wakes.due(queue.shared, new Set(deliveries.keys()), queue.tree);
    const byRun = groupBy(due, ({ run }) => run);
    if (byRun.size === 0) return;
    for (const [run, wakes] of byRun) deliveries.set(run, deliver(run, wakes));
    const delivered = new AbortController();
    void Promise.all([...byRun.keys()].map((run) => deliveries.get(run))).then(() => delivered.abort());
    await sleepUnlessAborted(TIMEOUT_MS, delivered.signal);
  };

  await store.changes.each({ topic: "wakes", signal, debounceMs: () => 0 }, () =>
    poll().catch(logFailure("Could not read the outbox")),
  );
  await Promise.all(deliveries.values());
}
