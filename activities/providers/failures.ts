import type { Endpoint, FailureHints, ProviderFault, Redactor } from "#engine";
import { codeOf, messageOf, oneLine, PROVIDERS, ProviderError } from "#engine";

/** When a quota resets, as OpenAI's plans and OpenRouter say it in an error's body. */
interface Reset {
  resets_at?: unknown;
  resets_in_seconds?: unknown;
  metadata?: { headers?: Record<string, unknown> };
}

/** What both SDKs' errors, and the error events of a stream, may carry. */
export interface Failure {
  status?: number;
  type?: unknown;
  code?: unknown;
  errorCode?: unknown;
  apiMessage?: string | null;
  headers?: Headers;
  error?: { message?: unknown; n_ctx?: number } & Reset;
}

/** An error that arrives after HTTP 200 has no status of its own. */
const STATUS_OF_KIND: Record<string, number> = {
  invalid_request_error: 400,
  invalid_prompt: 400,
  authentication_error: 401,
  billing_error: 402,
  permission_error: 403,
  not_found_error: 404,
  request_too_large: 413,
};

/** These refuse the caller, the model or the address, whatever is asked. */
const NO_ACCESS = [401, 403, 404, 405, 407, 410];
/** OpenRouter refuses one flagged prompt with a 403. */
const MODERATED = /moderation|flagged/i;

const QUOTA = /^(insufficient_quota|credit_balance_exhausted|(\w+_)?(spend|usage)_limit_(reached|exceeded))$/;
const OVERFLOW = /^(context_length_exceeded|exceed_context_size_error)$/;
/** Several APIs have no error code for these two, so the message is matched. */
const OVERFLOW_MESSAGE =
  /(prompt|input) is too long|exceeds the context window|maximum context length|token count.*exceeds/i;
const QUOTA_MESSAGE = /credit balance is too low|reached your specified.* usage limits/i;
/** Anthropic gives the end of a spend limit only in the message. */
const RESET_IN_MESSAGE = /regain access on (\d{4}-\d\d-\d\d) at (\d\d:\d\d) UTC/;
const WINDOW_IN_MESSAGE = /(?<=> )\d+(?= maximum)|(?<=context length is )\d+|(?<=allowed \()\d+/;

export function incompleteReplyError({ name }: Endpoint): ProviderError {
  return new ProviderError("transient", `The reply from ${name} ended before it was whole.`);
}

export function toProviderError(error: unknown, { name, provider, url }: Endpoint, redact: Redactor): ProviderError {
  if (error instanceof ProviderError) return error;
  const { keyVariable, urlVariable } = PROVIDERS[provider];
  const failure = error as Failure;
  // Masked before it is cut short, since a part of a key would no longer be recognised.
  const text = oneLine(redact(apiMessageOf(failure) ?? messageOf(error)), 300);
  const detail = text.replace(/\.$/, "");
  const { fault, status, hints } = diagnoseFailure(failure, text);

  const unreachable = status === undefined && connectionProblem(error);
  if (unreachable) {
    const fix = `Check that it is up, and ${urlVariable}.`;
    return new ProviderError(
      "unreachable",
      `Cannot reach ${new URL(url).origin} for ${name} (${unreachable}). ${fix}`,
      { nothingThere: ["ECONNREFUSED", "ENOTFOUND"].includes(unreachable) },
    );
  }
  if (fault === "quota") return quotaError(name, detail, hints);
  if (fault === "overflow") return new ProviderError(fault, `The prompt does not fit ${name} (${detail}).`, hints);
  if (fault === "transient") return new ProviderError(fault, `${name} failed (${detail}).`, hints);
  // Gemini refuses a key with a 400.
  if (status === 401 || (status === 400 && /API key/i.test(text)))
    return new ProviderError("fatal", `${name} refused the key (${detail}). Check ${keyVariable ?? urlVariable}.`, {
      noAccess: true,
    });
  if (status === 403 && hints.noAccess)
    return new ProviderError(
      "fatal",
      `${name} denied access (${detail}). Check the key's rights to that model.`,
      hints,
    );
  if (status === 404)
    return new ProviderError(
      "fatal",
      `${name} was not found (${detail}). Check the model's name, and ${urlVariable}.`,
      hints,
    );
  return new ProviderError(
    "fatal",
    `${name} refused the request (${detail}). Check the model's name, and that it takes tools.`,
    hints,
  );
}

/** Classifies a provider's failure. One of no known kind is transient. */
export function diagnoseFailure(
  failure: Failure,
  text: string,
): { fault: ProviderFault; status: number | undefined; hints: FailureHints } {
  const kinds = [failure.type, failure.code, failure.errorCode].map(String);
  const status =
    failure.status ?? kinds.map((kind) => Number(kind) || STATUS_OF_KIND[kind]).find((found) => found !== undefined);
  if (status === 402 || kinds.some((kind) => QUOTA.test(kind)) || QUOTA_MESSAGE.test(text))
    return { fault: "quota", status, hints: { retryAfterMs: msUntilReset(failure, text) } };
  if (status === 413 || kinds.some((kind) => OVERFLOW.test(kind)) || (status === 400 && OVERFLOW_MESSAGE.test(text))) {
    const window = failure.error?.n_ctx ?? (Number(WINDOW_IN_MESSAGE.exec(text)?.[0]) || undefined);
    return { fault: "overflow", status, hints: { window } };
  }
  if (status !== undefined && status < 500 && ![408, 409, 429].includes(status))
    return { fault: "fatal", status, hints: { noAccess: NO_ACCESS.includes(status) && !MODERATED.test(text) } };
  const rateLimited = status === 429;
  const retryAfterMs = retryAfter(failure.headers) ?? (rateLimited ? msUntilReset(failure, text) : undefined);
  return { fault: "transient", status, hints: { retryAfterMs, rateLimited } };
}

export function quotaError(name: string, detail: string, hints: FailureHints): ProviderError {
  const fix = hints.retryAfterMs === undefined ? " Add credit or raise the limit." : "";
  return new ProviderError("quota", `The quota for ${name} is spent (${detail}).${fix}`, hints);
}

function apiMessageOf({ apiMessage, error }: Failure): string | undefined {
  return [apiMessage, error?.message, error].find((text) => typeof text === "string");
}

/** Why no response began, if none did. */
function connectionProblem(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  if (error.message === "fetch failed") return codeOf(error.cause) ?? messageOf(error.cause);
  // The SDKs drop the cause of a connection that timed out.
  return error.constructor.name === "APIConnectionTimeoutError" ? "timed out" : connectionProblem(error.cause);
}

/** A reset that is already past, as when two clocks differ, is tried again in a minute. */
function msUntilReset({ headers, error }: Failure, text: string): number | undefined {
  const [, day, time] = RESET_IN_MESSAGE.exec(text) ?? [];
  const moments = [
    Number(error?.resets_at) * 1000,
    Date.now() + Number(error?.resets_in_seconds ?? Number.NaN) * 1000,
    Number(error?.metadata?.headers?.["X-RateLimit-Reset"]),
    Date.parse(`${day}T${time}Z`),
  ];
  const left = moments.filter((at) => at > 0).map((at) => (at > Date.now() ? at - Date.now() : 60_000));
  return retryAfter(headers) ?? left[0];
}

function retryAfter(headers: Headers | undefined): number | undefined {
  const after = headers?.get("retry-after") ?? "";
  const readings = [
    Number.parseFloat(headers?.get("retry-after-ms") ?? ""),
    Number.parseFloat(after) * 1000,
    Date.parse(after) - Date.now(),
  ];
  return readings.find((ms) => ms >= 0);
}
