// The `sweep` suite's peer: the least that a durable job can cost on Temporal.
import { proxyActivities } from "@temporalio/workflow";

const { echo } = proxyActivities({ startToCloseTimeout: "1 minute" });

export function bare(value) {
  return echo(value);
}
