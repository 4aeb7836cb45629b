import { formatDuration } from "./duration.js";
import type { ProviderError } from "./errors.js";
import type { Run } from "./run.js";
import { oneLine } from "./text.js";

const MAX_RETRIES = 8;
const RETRIES_BEFORE_FALLBACK = 2;
const FIRST_DELAY_MS = 500;
const MAX_BACKOFF_MS = 60_000;
/** A reply that breaks off may have been paid for, so this allows dozens in a night, not hundreds. */
const MAX_PAID_BACKOFF_MS = 30 * 60_000;
/** For each failure past `MAX_RETRIES`, so that a `Retry-After` of 0 makes no busy loop. */
const MIN_DELAY_STEP_MS = 100;

type AfterFailure =
  | { do: "retry"; delay_ms: number }
  /** Only a person can add credit, and every run in the tree would meet the same refusal. */
  | { do: "pause" }
  | { do: "fail" };

/** The model that takes over now. A bad key or request is the user's to fix, and is not hidden by a fallback. */
export function fallbackFor({ spec, failures }: Run, { fault, hints }: ProviderError): string | undefined {
  const isLong = failures >= RETRIES_BEFORE_FALLBACK || (hints.retryAfterMs ?? 0) > MAX_BACKOFF_MS;
  const isDown = fault === "quota" || (fault !== "fatal" && isLong);
  return isDown && spec.fallback_model !== spec.model ? spec.fallback_model : undefined;
}

/** A provider whose address `isKnown` to be right is waited for however long it takes. */
export function afterFailure(run: Run, error: ProviderError, isKnown: boolean): AfterFailure {
  const { fault, hints } = error;
  if (fault === "fatal" || fault === "overflow") return { do: "fail" };
  if (fault === "quota" && hints.retryAfterMs === undefined) return { do: "pause" };
  if (hints.injected) return hasRunOutOfInjected(run) ? { do: "fail" } : { do: "retry", delay_ms: 0 };
  const isSpent = hints.malformed
    ? (run.broken_replies ?? 0) >= MAX_RETRIES
    : !isKnown && run.failures >= firstRetries(run, error);
  return isSpent ? { do: "fail" } : { do: "retry", delay_ms: delayAfter(run, error) };
}

/** Whether an experiment's own faults have used up the retries of this step. */
export function hasRunOutOfInjected(run: Run): boolean {
  return (run.injected_failures ?? 0) >= MAX_RETRIES;
}

/** An endpoint that has never answered is most likely misspelt or not started, and the user is still watching. */
function firstRetries({ spec }: Run, { fault, hints }: ProviderError): number {
  if (fault === "quota" || hints.rateLimited) return Infinity;
  if (fault !== "unreachable" || spec.fallback_model) return MAX_RETRIES;
  return hints.nothingThere ? 0 : 1;
}

function delayAfter({ failures, broken_replies = 0 }: Run, { hints }: ProviderError): number {
  const backoff = (count: number, longest: number): number => Math.min(longest, FIRST_DELAY_MS * 2 ** count);
  const least = Math.min(MAX_BACKOFF_MS, (failures - MAX_RETRIES) * MIN_DELAY_STEP_MS);
  const paid = hints.brokeOff ? backoff(broken_replies, MAX_PAID_BACKOFF_MS) : 0;
  return Math.ceil(Math.max(1, least, paid, hints.retryAfterMs ?? backoff(failures, MAX_BACKOFF_MS)));
}

/** The provider's reason for a refusal, to follow the words that report it. */
export function refusalNote(refusal: string | undefined): string {
  return refusal ? ` (${oneLine(refusal, 300).replace(/\.$/, "")})` : "";
}

export function retryLine({ cause, delay_ms }: { cause: string; delay_ms: number }): string {
  return `${cause} Trying again${delay_ms > 0 ? ` in ${formatDuration(delay_ms)}` : ""}.`;
}
