import type { ServiceStatus } from "../../lib/client/index.js";

export function serviceLines(status: ServiceStatus): string {
  const { running, version, supervisor, temporal, worker, roots, problem, log } = status;
  if (problem) return `The service cannot start, and keeps trying. ${problem} Its log is ${log}.`;
  if (!running) return supervisor ? "The service is starting." : "The service is not running.";
  return [
    `The service is running (Outlast ${version}, pid ${supervisor?.pid}).`,
    `  Temporal  ${temporal?.address}, ${temporal?.pid ? `pid ${temporal.pid}` : "an existing cluster"}`,
    ...(temporal?.ui_url ? [`  Web UI    ${temporal.ui_url}`] : []),
    `  Worker    pid ${worker?.pid}${roots ? `, only for ${roots.join(", ")}` : ""}`,
    `  Log       ${log}`,
  ].join("\n");
}
