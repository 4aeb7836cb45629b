import { formatDuration } from "./duration.js";
import type { ProviderError } from "./errors.js";
import type { Halt } from "./events.js";
import { type Lineage, wallLeft } from "./limits.js";
import { isRoot, type Run } from "./run.js";

const MOST_RETRIES = 8;
const RETRIES_BEFORE_FALLBACK = 2;
const FIRST_DELAY_MS = 500;
const LONGEST_BACKOFF_MS = 60_000;

/** The model that takes over now. A bad key or request is the user's to mend, and is not hidden by a fallback. */
export function fallbackFor({ spec, failures }: Run, { fault }: ProviderError): string | undefined {
  const isDown = fault === "quota" || (fault !== "fatal" && failures >= RETRIES_BEFORE_FALLBACK);
  return isDown && spec.fallback_model !== spec.model ? spec.fallback_model : undefined;
}

/** What follows a failed model call: another try after a delay, or a halt. */
export function afterFailure(lineage: Lineage, error: ProviderError, now: number): { delay_ms: number } | Halt {
  const [run] = lineage;
  const resumable = `Continue with \`outlast resume ${run.id}\`.`;
  // One agent's failure never holds up its fleet.
  if (error.fault === "quota" && run.spec.seat) return { status: "failed", cause: error.message };
  if (error.fault === "quota") return { status: "paused", cause: `${error.message} ${resumable}` };
  if (error.fault === "fatal" || error.fault === "overflow") return { status: "failed", cause: error.message };

  // An endpoint that has never answered is most likely misspelt or not started, and the user is still watching.
  const firstRetries = error.hints.nothingThere ? 0 : 1;
  const retries =
    error.fault === "unreachable" && run.steps === 0 && !run.spec.fallback_model ? firstRetries : MOST_RETRIES;
  if (run.failures < retries) {
    const wanted = error.hints.retryAfterMs ?? Math.min(LONGEST_BACKOFF_MS, FIRST_DELAY_MS * 2 ** run.failures);
    // Nothing looks at the time limit during a wait, so none outlasts it.
    return { delay_ms: Math.ceil(Math.min(wanted, Math.max(0, wallLeft(lineage, now)))) };
  }
  // A child's failure is for its parent to read.
  return run.steps > 0 && isRoot(run.id)
    ? { status: "paused", cause: `${error.message} ${resumable}` }
    : { status: "failed", cause: error.message };
}

export function retryLine({ cause, delay_ms }: { cause: string; delay_ms: number }): string {
  return `${cause} Trying again in ${formatDuration(delay_ms)}.`;
}
