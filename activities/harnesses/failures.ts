import { oneLine, ProviderError, type Redactor } from "#engine";
import { diagnoseFailure, type Failure, quotaError } from "../providers/failures.js";

/** A failure that a CLI reports. `message` is parsed only for what the other fields leave out. */
export interface CliFailure extends Failure {
  message: string;
  /** No response came. */
  isUnreachable?: boolean;
  /** The CLI considers it transient. */
  isRetryable?: boolean;
  /** The CLI is still retrying. */
  isRetrying?: boolean;
}

const STATUS = /(?:^|status:? |API Error: |HTTP |Error code: )([45]\d\d)\b/;
const NOTHING_THERE = /ECONNREFUSED|ENOTFOUND/;
const UNREACHABLE =
  /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|connection (error|failed|refused)|(cannot|could not) connect|fetch failed/i;
const TRANSIENT = /overloaded|high demand|at capacity|stream disconnected|timed out|^terminated$/i;
/** Gemini words a limit on requests per minute in the same way, and links to its page on rate limits. */
const QUOTA = /exceeded your current quota(?!.*rate-limits)|^Quota exceeded\. Check|hit your( \w+)? usage limit/s;

/** A `ProviderError` if waiting, credit or another key would fix it, and otherwise a plain error. */
export function toCliError(cli: string, failure: CliFailure, redact: Redactor): Error {
  const { message } = failure;
  const status = failure.status ?? (Number(STATUS.exec(message)?.[1]) || undefined);
  const found = diagnoseFailure({ ...failure, status: QUOTA.test(message) ? 402 : status }, message);
  const detail = oneLine(redact(message), 300).replace(/\.$/, "");
  if (found.fault === "quota") return quotaError(cli, detail, found.hints);
  if (found.hints.noAccess && !failure.isRetrying)
    return new ProviderError("fatal", `${cli} failed: ${detail}.`, found.hints);
  if (found.fault !== "transient") return new Error(message);
  if (found.status === undefined && (failure.isUnreachable || UNREACHABLE.test(message))) {
    const cause = `${cli} cannot reach its provider (${detail}). Check that it is up, and its address.`;
    // A CLI that has stopped retrying has used the one retry that a new address gets.
    return new ProviderError("unreachable", cause, {
      nothingThere: !failure.isRetrying || NOTHING_THERE.test(message),
    });
  }
  const isTransient =
    found.status !== undefined || failure.isRetryable || failure.isRetrying || TRANSIENT.test(message);
  return isTransient
    ? new ProviderError("transient", `${cli}'s provider failed (${detail}).`, found.hints)
    : new Error(message);
}
