// Reads what Temporal says of an active run's workflow. What to do about it is in reconcile.ts.
import type { WorkflowExecutionDescription } from "@temporalio/client";
import { optionalTsToMs } from "@temporalio/common";
import type { Run } from "#engine";
import { type Queue, workflowOf } from "./queues.js";

/** The reason on our own terminations, which distinguishes them from a person's. */
export const OUR_TERMINATION = "Outlast ended this workflow, which could not go on.";
/** The identity under which the server terminates a workflow, as when its history is too long. */
const SERVER = "history-service";
const CLOSE_EVENT_ONLY = 2;
const MAX_TASK_ATTEMPTS = 3;

type Diagnosis =
  | { state: "healthy" | "missing" }
  /** A person ended it in Temporal. A cancel stops a run once for each execution, which is its `key`. */
  | { state: "stopped"; cause: string; key?: string }
  | { state: "paused"; cause: string }
  /** It is stuck, for a reason outside the run. */
  | { state: "stranded"; cause: string }
  /** Its code failed, and may fail again in a fresh execution. */
  | { state: "failed"; cause: string };

const PAUSED: Diagnosis = { state: "paused", cause: "It was paused in Temporal." };

/** What the worker knows of the other workers. */
export interface Peers {
  /** The task queues of other builds that still have a worker up. */
  otherQueues: string[];
  /** A task that started before this time belongs to a dead worker. */
  deadBefore?: number;
}

export async function diagnose(queue: Queue, run: Run, peers: Peers): Promise<Diagnosis> {
  const workflow = await workflowOf(queue, run.id);
  if (workflow?.status.name === "RUNNING") return diagnoseOpen(queue, workflow, peers);
  if (workflow?.status.name === "PAUSED") return PAUSED;
  const endedBadly = workflow?.status.name === "TERMINATED" || workflow?.status.name === "FAILED";
  return endedBadly && Number(workflow.closeTime) > run.resumed_at
    ? diagnoseClosed(queue, workflow)
    : { state: "missing" };
}

async function diagnoseOpen(queue: Queue, workflow: WorkflowExecutionDescription, peers: Peers): Promise<Diagnosis> {
  if (peers.otherQueues.includes(workflow.taskQueue)) return { state: "healthy" };
  const problem = await problemOf(queue, workflow, peers);
  // This execution will never act on the request, and a fresh one would not know of it.
  if (problem && workflow.raw.workflowExtendedInfo?.cancelRequested)
    return { state: "stopped", cause: "Its workflow was cancelled in Temporal.", key: workflow.runId };
  return problem ?? { state: "healthy" };
}

async function problemOf(
  { client, taskQueue }: Queue,
  workflow: WorkflowExecutionDescription,
  { deadBefore = 0 }: Peers,
): Promise<Diagnosis | undefined> {
  if (workflow.taskQueue !== taskQueue)
    return { state: "stranded", cause: "It was begun by another build, or with another signing key." };

  const { pendingWorkflowTask, pendingActivities, workflowExtendedInfo } = workflow.raw;
  // It may have gone back to a wait whose wake will not come again.
  if (workflowExtendedInfo?.lastResetTime) return { state: "stranded", cause: "It was reset in Temporal." };
  if (pendingActivities?.some(({ paused }) => paused)) return PAUSED;
  // Nobody holds an activity that is between two attempts.
  const held = pendingActivities?.filter(({ nextAttemptScheduleTime }) => !nextAttemptScheduleTime) ?? [];
  const begun = [pendingWorkflowTask?.startedTime, ...held.map(({ lastStartedTime }) => lastStartedTime)];
  if (begun.some((time) => (optionalTsToMs(time) ?? Infinity) < deadBefore))
    return { state: "stranded", cause: "A dead worker held its work." };

  const attempt = pendingWorkflowTask?.attempt ?? 0;
  if (attempt < 2) return undefined;
  const { events } = await client.workflow.getHandle(workflow.workflowId, workflow.runId).fetchHistory();
  const ended = events?.findLast(
    (event) => event.workflowTaskFailedEventAttributes ?? event.workflowTaskTimedOutEventAttributes,
  );
  const failure = ended?.workflowTaskFailedEventAttributes?.failure;
  if (failure?.message && !failure.serverFailureInfo) return { state: "failed", cause: failure.message };
  // A history records only the first attempt's end, so a timeout can hide the failures that followed it.
  return attempt > MAX_TASK_ATTEMPTS ? { state: "stranded", cause: "Its task kept timing out." } : undefined;
}

async function diagnoseClosed({ client }: Queue, workflow: WorkflowExecutionDescription): Promise<Diagnosis> {
  const { history } = await client.workflowService.getWorkflowExecutionHistory({
    namespace: client.options.namespace,
    execution: { workflowId: workflow.workflowId, runId: workflow.runId },
    historyEventFilterType: CLOSE_EVENT_ONLY,
  });
  const last = history?.events?.at(-1);
  let failure = last?.workflowExecutionFailedEventAttributes?.failure;
  while (failure?.cause) failure = failure.cause;
  if (failure) return { state: "failed", cause: failure.message ?? "It gave no reason." };

  const { reason, identity } = last?.workflowExecutionTerminatedEventAttributes ?? {};
  if (reason === OUR_TERMINATION) return { state: "missing" };
  if (identity === SERVER) return { state: "failed", cause: reason ?? "Temporal terminated it." };
  return { state: "stopped", cause: "Its workflow was terminated in Temporal." };
}
