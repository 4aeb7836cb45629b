import type { ServiceStatus } from "../../lib/client/index.js";

export function serviceLines(status: ServiceStatus): string {
  const { running, version, supervisor, temporal, worker, roots, problem, models, log } = status;
  const served = models.map(({ model, pid, phase }) => `  Model     ${model}, ${phase}, pid ${pid}`);
  if (problem) return `The service cannot start, and keeps trying. ${problem} Its log is ${log}.`;
  if (!running) return [`The service is ${supervisor ? "starting" : "not running"}.`, ...served].join("\n");
  return [
    `The service is running (Outlast ${version}, pid ${supervisor?.pid}).`,
    `  Temporal  ${temporal?.address}, ${temporal?.pid ? `pid ${temporal.pid}` : "an existing cluster"}`,
    ...(temporal?.ui_url ? [`  Web UI    ${temporal.ui_url}`] : []),
    `  Worker    pid ${worker?.pid}${roots ? `, only for ${roots.join(", ")}` : ""}`,
    ...served,
    `  Log       ${log}`,
  ].join("\n");
}
