import { fetch, Headers } from "undici";
import { apiData, codeOf, type Fields, messageOf, oneLine, plural, ToolError, withTimeout } from "#engine";
import type { Prepared, ToolContext, ToolResult } from "../tool.js";
import { bodyOf, fetchError, MAX_REDIRECTS, webAddress } from "../web/download.js";
import { guardedAgent } from "../web/guard.js";
import { redirectCheck } from "../web/provenance.js";
import { type Credentials, credentialsFor } from "./credentials.js";
import { loadedCatalog } from "./loaded.js";
import { type ApiRequest, buildRequest, isRead, requireReachable, serverUrlOf } from "./request.js";

const TIMEOUT_SECONDS = 60;
const DEFAULT_HEADERS = { "user-agent": "Outlast", accept: "application/json, */*;q=0.5" };
/** What a caller needs to page, poll, wait or update. */
const SHOWN_HEADERS = [
  "content-type",
  "link",
  "location",
  "retry-after",
  "etag",
  "azure-asyncoperation",
  "operation-location",
];
const NEVER_CONNECTED = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"];

interface ApiResponse {
  status: number;
  headers: Headers;
  text: string;
}

/** Builds the request once, so that the request that is approved is the one that is sent. */
export async function prepareApiCall(
  { operation: id, name, params }: { operation: string; name?: string; params: Fields },
  context: ToolContext,
): Promise<Prepared> {
  const operation = (await loadedCatalog(context, name)).operations.find((each) => each.id === id);
  if (!operation) throw new ToolError(`There is no operation ${oneLine(id, 200)}. Find its id with api_ops.`);
  const base = serverUrlOf(operation);
  requireReachable(base, context.run.spec);
  const credentials = credentialsFor(base, context);
  const supplied = [...credentials.headers, ...credentials.query].map(([key]) => key.toLowerCase());
  const request = buildRequest(operation, params, supplied);
  const { method, url, headers, body } = request;
  const lines = [
    `${method} ${url}`,
    supplied.length > 0 && `(with your credentials for ${url.origin})`,
    ...headers.map((header) => header.join(": ")),
    body && `\n${body}`,
  ];
  return {
    effect: isRead(request) ? "browse" : "external",
    // An origin in apis.toml is one that the user named.
    addresses: () => (supplied.length > 0 ? [] : [url.href]),
    preview: async () => lines.filter(Boolean).join("\n"),
    run: () => call(request, credentials, context),
  };
}

async function call(request: ApiRequest, credentials: Credentials, context: ToolContext): Promise<ToolResult> {
  const signal = withTimeout(context.signal, TIMEOUT_SECONDS * 1000);
  const { spec } = context.run;
  let { url } = request;
  const checkRedirect = redirectCheck(context, url, credentials.headers.length + credentials.query.length > 0);
  for (let hop = 0; hop <= MAX_REDIRECTS; hop++) {
    const isOwn = url.origin === request.url.origin;
    const { status, headers, text } = await send(
      isOwn ? withCredentials({ ...request, url }, credentials) : { method: request.method, url, headers: [] },
      spec.hosts,
      signal,
    ).catch((error: unknown) => {
      throw new ToolError(credentials.mask(failureMessage(request, url, error)));
    });
    // A write is approved for one address, and sent once.
    const location = isRead(request) && status >= 300 && status < 400 && headers.get("location");
    if (!location) {
      const shown = SHOWN_HEADERS.filter((key) => headers.has(key)).map((key) => `${key}: ${headers.get(key)}\n`);
      const reply = credentials.mask(`${shown.join("")}\n${text}`.trim());
      const hint = status === 401 && `\nThe user can put credentials for ${url.origin} in apis.toml.`;
      return {
        text: `HTTP ${status}\n${apiData(reply)}${hint || ""}`,
        error: status >= 400,
        details: { summary: `${request.method} ${status}`, status },
      };
    }
    url = webAddress(location, url);
    requireReachable(url, spec);
    await checkRedirect(url);
  }
  throw new ToolError(`The address redirects more than ${MAX_REDIRECTS} times.`);
}

function withCredentials(request: ApiRequest, { headers, query }: Credentials): ApiRequest {
  const url = new URL(request.url);
  for (const [name, value] of query) url.searchParams.set(name, value);
  return { ...request, url, headers: [...request.headers, ...headers] };
}

async function send(
  { method, url, body, ...request }: ApiRequest,
  hosts: string[],
  signal: AbortSignal,
): Promise<ApiResponse> {
  const headers = new Headers(DEFAULT_HEADERS);
  for (const [name, value] of request.headers) headers.set(name, value);
  const dispatcher = guardedAgent(url, hosts);
  try {
    const response = await fetch(url, { method, headers, body, dispatcher, signal, redirect: "manual" });
    // The status tells whether the call took effect, even if reading the body fails.
    const text = await bodyOf(response).then(
      (bytes) => (bytes.includes(0) ? `(${plural(bytes.length, "byte")}, not text)` : new TextDecoder().decode(bytes)),
      (error: unknown) => `(The body was not read: ${messageOf(error)})`,
    );
    return { status: response.status, headers: response.headers, text };
  } finally {
    await dispatcher.destroy();
  }
}

function failureMessage(request: ApiRequest, { host }: URL, error: unknown): string {
  const cause = (error instanceof TypeError && error.cause) || error;
  const { message } = fetchError(host, error);
  const isUnsent = cause instanceof ToolError || NEVER_CONNECTED.includes(codeOf(cause) ?? "");
  return isUnsent || isRead(request)
    ? message
    : `${message}\nThe request may have been carried out. Check before you repeat it.`;
}
