import { subscribe } from "node:diagnostics_channel";
import { readFileSync } from "node:fs";
import { rootCertificates } from "node:tls";
import { type Dispatcher, EnvHttpProxyAgent, request } from "undici";
import { type Fields, MAX_TIMER_MS, type Message, proxiesOf, type Variables } from "#engine";
import type { WireRequest } from "./provider.js";

const CONNECT_TIMEOUT_MS = 10_000;
const REDIRECTS = [301, 302, 307, 308];
const MAX_REDIRECTS = 5;
const COMMA = Buffer.from(",");

const agents = new Map<string, EnvHttpProxyAgent>();

/** By the request's body, which is all of ours that undici's message holds. */
const onSending = new WeakMap<object, () => void>();
subscribe("undici:client:sendHeaders", (message) =>
  onSending.get((message as { request: { body: object } }).request.body)?.(),
);

type Listeners = Partial<Pick<WireRequest, "onSent" | "onBytes">>;
export type Connection = Pick<WireRequest, "endpoint" | "variables"> & Listeners;

interface ClientOptions {
  baseURL: string;
  apiKey: string;
  maxRetries: number;
  timeout: number;
  logLevel: "off";
  fetch: typeof globalThis.fetch;
}

/** For either SDK. The key is always given, or the SDK would send the process's own to whatever the address is. */
export function clientOptions({ endpoint, variables, onSent, onBytes }: Connection): ClientOptions {
  const dispatcher = agentFor(variables);
  return {
    baseURL: endpoint.url,
    apiKey: endpoint.key ?? "none",
    maxRetries: 0,
    // The stall timers in `callModel` are the only timeouts on a reply.
    timeout: MAX_TIMER_MS,
    logLevel: "off",
    fetch: (url, init) => send(String(url), init ?? {}, dispatcher, { onSent, onBytes }).then(normalizeResponse),
  };
}

/** Node reads NODE_EXTRA_CA_CERTS only as it starts, and the service may have started before the caller set it. */
function agentFor(variables: Variables): Dispatcher {
  const proxies = proxiesOf(variables);
  const extra = certificatesIn(variables.NODE_EXTRA_CA_CERTS);
  const key = JSON.stringify(proxies) + extra;
  const tls = { timeout: CONNECT_TIMEOUT_MS, ca: extra ? [...rootCertificates, extra] : undefined };
  const options = { ...proxies, connect: tls, requestTls: tls, proxyTls: tls, headersTimeout: 0, bodyTimeout: 0 };
  const agent = agents.get(key) ?? new EnvHttpProxyAgent(options);
  agents.set(key, agent);
  return agent;
}

/** As in Node, a file that cannot be read adds nothing. A connection that needed it fails, and names the variable. */
function certificatesIn(path: string | undefined): string {
  try {
    return path ? readFileSync(path, "utf8") : "";
  } catch {
    return "";
  }
}

/** `fetch` would copy the body three times, and late in a long turn it is megabytes. */
async function send(
  address: string,
  { method, headers, body, signal }: RequestInit,
  dispatcher: Dispatcher,
  { onSent, onBytes }: Listeners,
): Promise<Response> {
  const bytes = typeof body === "string" ? Buffer.from(body) : (body as Buffer | undefined);
  if (bytes && onSent) onSending.set(bytes, onSent);
  const options = { method, headers: new Headers(headers), body: bytes, signal, dispatcher };
  for (let url = new URL(address), redirects = 0; ; redirects++) {
    const response = await request(url, options).catch((cause: unknown) => {
      throw signal?.aborted ? cause : new TypeError("fetch failed", { cause });
    });
    const { statusCode: status, headers: given } = response;
    const next = REDIRECTS.includes(status) && given.location && URL.parse(String(given.location), url.href);
    if (!next)
      return new Response(watched(response.body, onBytes), { status, headers: given as Record<string, string> });
    await response.body.dump();
    // Neither the key nor the prompt goes to an origin that the user did not name.
    if (next.origin !== url.origin || redirects === MAX_REDIRECTS) {
      const message = next.origin === url.origin ? "in a loop" : `to ${next.origin}`;
      return Response.json({ error: { message } }, { status });
    }
    url = next;
  }
}

/** The SDKs hide pings and comments, so signs of life are looked for below them. */
async function* watched(body: AsyncIterable<Uint8Array>, onBytes?: () => void): AsyncIterable<Uint8Array> {
  for await (const bytes of body) {
    onBytes?.();
    yield bytes;
  }
}

/** The SDKs would read a web page as an empty stream, and OpenAI's drops an error message that is not under `error`. */
async function normalizeResponse(response: Response): Promise<Response> {
  const { ok, status, headers } = response;
  const type = headers.get("content-type") ?? "";
  if (ok && type.includes("html")) {
    await response.arrayBuffer();
    return Response.json({ error: { message: "the address gave a web page" } }, { status: 404 });
  }
  if (ok || !type.includes("json")) return response;
  // Gemini's error is in a list, vLLM's is flat and FastAPI's is a `detail`.
  const [body] = [await response.json().catch(() => undefined)].flat() as Array<Fields | undefined>;
  const error = body?.error ?? { message: body?.detail, ...body };
  return Response.json({ ...body, error }, { status, headers });
}

/** Serialises each message once, so that a step late in a long turn costs a copy and not a `JSON.stringify` of it all. */
export class WireBody<Item> {
  private readonly serialised = new WeakMap<Message, Buffer>();

  constructor(
    private readonly field: string,
    private readonly itemsOf: (message: Message) => Item[],
  ) {}

  /**
   * The SDK's request options for a body of `params`, with the request's messages after `leading`.
   * `replaced` are those that have another form in this request alone.
   */
  options(
    params: object,
    { messages, signal }: WireRequest,
    leading: Item[] = [],
    replaced?: Map<Message, Item[]>,
  ): { body: Buffer; headers: Record<string, string>; signal: AbortSignal } {
    const items = [bytesOf(leading), ...messages.map((message) => this.bytes(message, replaced?.get(message)))].filter(
      (item) => item.length,
    );
    const { [this.field]: _, ...rest } = params as Fields;
    const opening = Buffer.from(`${wireJson(rest).slice(0, -1)},"${this.field}":[`);
    const list = items.flatMap((item, index) => (index > 0 ? [COMMA, item] : [item]));
    const body = Buffer.concat([opening, ...list, Buffer.from("]}")]);
    return { body, headers: { "content-type": "application/json" }, signal };
  }

  private bytes(message: Message, replacement: Item[] | undefined): Buffer {
    if (replacement) return bytesOf(replacement);
    const bytes = this.serialised.get(message) ?? bytesOf(this.itemsOf(message));
    this.serialised.set(message, bytes);
    return bytes;
  }
}

function bytesOf(items: unknown[]): Buffer {
  return Buffer.from(wireJson(items).slice(1, -1));
}

/** JSON with no half of a surrogate pair, which the APIs refuse. `JSON.stringify` escapes those and no whole pair. */
export function wireJson(value: unknown): string {
  return JSON.stringify(value).replace(/\\\\|\\ud[89a-f]../g, (found) => (found.length > 2 ? "\ufffd" : found));
}
