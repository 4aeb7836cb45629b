import type { Endpoint, FailureHints, ProviderFault, Redactor } from "#engine";
import { codeOf, messageOf, oneLine, PROVIDERS, ProviderError } from "#engine";
import { parseObject } from "./calls.js";

/** When a quota resets, as OpenAI's plans and OpenRouter say it in an error's body. */
interface Reset {
  resets_at?: unknown;
  resets_in_seconds?: unknown;
  metadata?: { headers?: Record<string, unknown>; raw?: unknown };
}

/** What both SDKs' errors, and the error events of a stream, may carry. */
export interface Failure {
  status?: number;
  type?: unknown;
  code?: unknown;
  errorCode?: unknown;
  apiMessage?: string | null;
  headers?: Headers;
  error?: { message?: unknown; type?: unknown; code?: unknown; n_ctx?: number } & Reset;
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
  rate_limit_error: 429,
  rate_limit_exceeded: 429,
  overloaded_error: 529,
};
/** The request breaks a rule of the provider's, and would again. */
const POLICY = /^(\w+_policy(_violation)?|content_filter|data_residency_mismatch)$/;
const BAD_IMAGE = /^(invalid|unsupported|empty)_(base64_)?image|^image_/;
const CERTIFICATE = /CERT|UNABLE_TO_VERIFY/;

/** These refuse the caller, the model or the address, whatever is asked. */
const NO_ACCESS = [401, 403, 404, 405, 407, 410];
/** OpenRouter refuses one flagged prompt with a 403. */
const MODERATED = /moderation|flagged/i;

const QUOTA = /^(insufficient_quota|credit_balance_exhausted|(\w+_)?(spend|usage)_limit_(reached|exceeded))$/;
const OVERFLOW = /^(context_length_exceeded|exceed_context_size_error)$/;
/** Several APIs have no error code for these two, so the message is matched. */
const OVERFLOW_MESSAGE = anyOf(
  /(prompt|input)( is)? too long|token count.*exceeds|reduce the length of the messages/,
  /(exceed\w*|longer than|greater than) (the )?(model'?s? |available |max )?(context (window|length|size|limit)|token limit)/,
  /maximum (context|prompt) length|model token limit|context window exceeds|context[_ ](length|window)[_ ]exceeded/,
);
/** One request is over a whole minute's allowance, so no wait would help. */
const OVER_ALLOWANCE = /request too large/i;
const QUOTA_MESSAGE = anyOf(
  /credit balance is too low|insufficient (balance|credits)|used all available credits|key limit exceeded/,
  /(reached|exceed\w*|hit) (your|its|the) .{0,40}(spend(ing)? (limit|cap)|usage limits)|spend(ing)? limit (\w+ ){0,2}(reached|exceeded)/,
);
/** Anthropic gives the end of a spend limit only in the message. */
const RESET_IN_MESSAGE = /regain access on (\d{4}-\d\d-\d\d) at (\d\d:\d\d) UTC/;
const WINDOW_IN_MESSAGE = anyOf(
  /(?<=> )\d+(?= maximum)|(?<=\d \+ \d+ > )\d+|\d+(?= maximum context)/,
  /(?<=(context|prompt) length (is |of |\()|allowed \(|token limit: |\(TPM\): Limit )\d[\d,]*/,
);

function anyOf(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join("|"), "i");
}

export function incompleteReplyError({ name }: Endpoint): ProviderError {
  return new ProviderError("transient", `The reply from ${name} ended before it was whole.`);
}

export function toProviderError(error: unknown, { name, provider, url }: Endpoint, redact: Redactor): ProviderError {
  if (error instanceof ProviderError) return error;
  const { keyVariable, urlVariable } = PROVIDERS[provider];
  const failure = withUpstream(error as Failure);
  const message = apiMessageOf(failure) ?? messageOf(error);
  // Masked before it is cut short, since a part of a key would no longer be recognised.
  const text = oneLine(redact(message), 300);
  const detail = text.replace(/\.$/, "");
  const { fault, status, hints } = diagnoseFailure(failure, message);

  const unreachable = status === undefined && connectionProblem(error);
  if (unreachable) {
    const fix = CERTIFICATE.test(unreachable)
      ? "If its certificate is from an authority of your own, set NODE_EXTRA_CA_CERTS to that authority's PEM file."
      : `Check that it is up, and ${urlVariable}.`;
    return new ProviderError(
      "unreachable",
      `Cannot reach ${new URL(url).origin} for ${name} (${unreachable}). ${fix}`,
      { nothingThere: ["ECONNREFUSED", "ENOTFOUND"].includes(unreachable) },
    );
  }
  if (fault === "quota") return quotaError(name, detail, hints);
  if (fault === "overflow") return new ProviderError(fault, `The prompt does not fit ${name} (${detail}).`, hints);
  if (fault === "transient") return new ProviderError(fault, `${name} failed (${detail}).`, hints);
  if (status !== undefined && status >= 300 && status < 400) {
    const cause = `The address of ${name} redirects (${detail}). Set ${urlVariable} to the final address, if you trust it.`;
    return new ProviderError("fatal", cause, { noAccess: true });
  }
  const policy = kindsOf(failure).find((kind) => POLICY.test(kind));
  if (policy) return new ProviderError("fatal", `${name} refused the request (${policy}: ${detail}).`);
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
  const kinds = kindsOf(failure);
  const status = failure.status ?? statusOf(kinds);
  // Groq checks a call against its schema, and refuses the request if the model wrote a bad one.
  if (kinds.includes("tool_use_failed")) return { fault: "transient", status, hints: { malformed: true } };
  if (status === 402 || kinds.some((kind) => QUOTA.test(kind)) || QUOTA_MESSAGE.test(text))
    return { fault: "quota", status, hints: { retryAfterMs: msUntilReset(failure, text) } };
  const saysOverflow = (status === 429 ? OVER_ALLOWANCE : OVERFLOW_MESSAGE).test(text);
  if (status === 413 || kinds.some((kind) => OVERFLOW.test(kind)) || saysOverflow) {
    const window = failure.error?.n_ctx ?? (Number(WINDOW_IN_MESSAGE.exec(text)?.[0].replaceAll(",", "")) || undefined);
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

function kindsOf({ type, code, errorCode, error }: Failure): string[] {
  return [type, code, errorCode, error?.type, error?.code].map(String);
}

function statusOf(kinds: string[]): number | undefined {
  const statusOfKind = (kind: string): number | undefined =>
    /^[45]\d\d$/.test(kind) ? Number(kind) : POLICY.test(kind) || BAD_IMAGE.test(kind) ? 400 : STATUS_OF_KIND[kind];
  return kinds.map(statusOfKind).find((status) => status !== undefined);
}

/** OpenRouter says only "Provider returned error", and puts that provider's own answer, often JSON, beside it. */
function withUpstream(failure: Failure): Failure {
  const raw = failure.error?.metadata?.raw;
  if (!raw) return failure;
  const text = typeof raw === "string" ? raw : JSON.stringify(raw);
  const body = parseObject(text.trim().replace(/^\[|\]$/g, ""));
  const inner: Failure = { error: (body?.error ?? body) as Failure["error"] };
  const [own, upstream = 0] = [failure.status ?? statusOf(kindsOf(failure)), statusOf(kindsOf(inner))];
  // An upstream 401 or 404 is about OpenRouter's key and routes, and not the user's.
  const isTelling = own !== 429 && (upstream === 400 || upstream === 429 || upstream >= 500);
  return {
    ...failure,
    status: isTelling ? upstream : own,
    type: inner.error?.type,
    code: inner.error?.code,
    apiMessage: `${apiMessageOf(failure)}: ${apiMessageOf(inner) ?? text}`,
  };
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
