import { type Dispatcher, EnvHttpProxyAgent, request } from "undici";
import { type Fields, MAX_TIMER_MS, type Message, proxiesOf } from "#engine";
import type { ModelRequest } from "./provider.js";

const CONNECT_TIMEOUT_MS = 3000;
const COMMA = Buffer.from(",");

const agents = new Map<string, EnvHttpProxyAgent>();

interface ClientOptions {
  baseURL: string;
  apiKey: string;
  maxRetries: number;
  timeout: number;
  logLevel: "off";
  fetch: typeof globalThis.fetch;
}

/** For either SDK. The key is always given, or the SDK would send the process's own to whatever the address is. */
export function clientOptions({ endpoint, variables }: Pick<ModelRequest, "endpoint" | "variables">): ClientOptions {
  const proxies = proxiesOf(variables);
  const timeouts = { connect: { timeout: CONNECT_TIMEOUT_MS }, headersTimeout: 0, bodyTimeout: 0 };
  const dispatcher = agents.get(JSON.stringify(proxies)) ?? new EnvHttpProxyAgent({ ...proxies, ...timeouts });
  agents.set(JSON.stringify(proxies), dispatcher);
  return {
    baseURL: endpoint.url,
    apiKey: endpoint.key ?? "none",
    maxRetries: 0,
    // The stall timer in `callModel` is the only timeout on a reply.
    timeout: MAX_TIMER_MS,
    logLevel: "off",
    fetch: (url, init) => send(String(url), init ?? {}, dispatcher).then(normalizeResponse),
  };
}

/** `fetch` would copy the body three times, and late in a long turn it is megabytes. */
async function send(
  url: string,
  { method, headers, body, signal }: RequestInit,
  dispatcher: Dispatcher,
): Promise<Response> {
  const options = { method, headers: new Headers(headers), body: body as Buffer | undefined, signal, dispatcher };
  const response = await request(url, options).catch((cause: unknown) => {
    throw signal?.aborted ? cause : new TypeError("fetch failed", { cause });
  });
  return new Response(response.body, {
    status: response.statusCode,
    headers: response.headers as Record<string, string>,
  });
}

/** The SDKs would read a web page as an empty stream, and OpenAI's drops an error message that is not under `error`. */
async function normalizeResponse(response: Response): Promise<Response> {
  const { ok, status, headers } = response;
  const type = headers.get("content-type") ?? "";
  if (ok && type.includes("html")) {
    await response.body?.cancel();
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

  /** The SDK's request options for a body of `params`, with the request's messages after `leading`. */
  options(
    params: object,
    { messages, signal }: ModelRequest,
    leading: Item[] = [],
  ): { body: Buffer; headers: Record<string, string>; signal: AbortSignal } {
    const items = [bytesOf(leading), ...messages.map((message) => this.bytes(message))].filter((item) => item.length);
    const { [this.field]: _, ...rest } = params as Fields;
    const opening = Buffer.from(`${wireJson(rest).slice(0, -1)},"${this.field}":[`);
    const list = items.flatMap((item, index) => (index > 0 ? [COMMA, item] : [item]));
    const body = Buffer.concat([opening, ...list, Buffer.from("]}")]);
    return { body, headers: { "content-type": "application/json" }, signal };
  }

  private bytes(message: Message): Buffer {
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
