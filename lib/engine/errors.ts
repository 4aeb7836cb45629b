import { causeText } from "./causes.js";
import type { Halt } from "./events.js";
import type { Tokens } from "./usage.js";

/** A failure that a user can fix. Its message is one line that names the cause and the fix. */
export class OutlastError extends Error {
  override name = "OutlastError";
}

/** The request itself is wrong: a bad flag, value or name. */
export class UsageError extends OutlastError {
  override name = "UsageError";
}

/** No run, schedule or finding has that name. */
export class NotFoundError extends OutlastError {}

/** The request needs a right that its caller lacks. */
export class ForbiddenError extends OutlastError {}

/** A tool's refusal or failure. The model reads the message and the turn goes on. */
export class ToolError extends Error {
  override name = "ToolError";
}

/** Thrown anywhere in an activity, it halts the run. */
export class HaltError extends Error {
  override name = "HaltError";

  constructor(readonly halt: Halt) {
    super(causeText(halt.why));
  }
}

export type ProviderFault =
  /** Overload, a rate limit, a stalled or broken stream. */
  | "transient"
  /** No connection could be made. */
  | "unreachable"
  | "quota"
  /** The prompt does not fit the model's window. */
  | "overflow"
  /** A bad key, an unknown model or a refused request: asking again changes nothing. */
  | "fatal";

export interface FailureHints {
  /** For a spent quota, until it resets. */
  retryAfterMs?: number;
  window?: number;
  /** No such host, or no server on that port. */
  nothingThere?: boolean;
  rateLimited?: boolean;
  /** No request will succeed until the user has fixed the key, its rights, the model's name or the address. */
  noAccess?: boolean;
  /** The reply had begun, so it may have been paid for. */
  brokeOff?: boolean;
  /** An estimate of what the failed reply was billed for. */
  spent?: Tokens;
  /** The provider threw away what the model wrote. Another try may do better, but waiting does not help. */
  malformed?: boolean;
  /** An experiment's fault, and not the provider's. */
  injected?: boolean;
}

export class ProviderError extends Error {
  override name = "ProviderError";

  constructor(
    readonly fault: ProviderFault,
    message: string,
    readonly hints: FailureHints = {},
  ) {
    super(message);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

export function succeeds(work: Promise<unknown>): Promise<boolean> {
  return work.then(
    () => true,
    () => false,
  );
}
