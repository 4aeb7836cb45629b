import {
  ActivityCancellationType,
  type ActivityOptions,
  proxyActivities,
  proxyLocalActivities,
  workflowInfo,
} from "@temporalio/workflow";
import { isLocal, type Lane, longQueue } from "../lib/engine/contract.js";

// Attempts are unlimited: a dead worker must not use up a provider's retries, which the journal counts instead.
const retry = { initialInterval: "100ms", backoffCoefficient: 1.5, maximumInterval: "5s" } as const;

const heartbeating: ActivityOptions = {
  startToCloseTimeout: "30 days",
  heartbeatTimeout: "4s",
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
  const taskQueue = lane === "long" ? longQueue(workflowInfo().taskQueue) : undefined;
  return proxyActivities({ ...heartbeating, taskQueue }) as Activities;
}
