import type { RunView } from "../../lib/client/index.js";
import { formatDuration } from "../../lib/engine/duration.js";
import { formatCost } from "../../lib/engine/usage.js";

export const BAR = 20;
/** Fewer runs than this say too little about the pace. */
const ESTIMATE_AFTER = 5;

export function progressLine({ progress, active_ms, usage, status }: RunView): string {
  const { scored = 0, total = 1, errored = 0 } = progress ?? {};
  const filled = Math.floor((scored / total) * BAR);
  const seconds = Math.ceil(((total - scored) * active_ms) / scored / 1000);
  return [
    `${"█".repeat(filled).padEnd(BAR, "░")} ${scored}/${total}`,
    errored > 0 && `${errored} errored`,
    usage.cost_usd && formatCost(usage.cost_usd),
    status === "running" && scored >= ESTIMATE_AFTER && seconds > 0 && `about ${formatDuration(seconds * 1000)} left`,
  ]
    .filter(Boolean)
    .join(" · ");
}
