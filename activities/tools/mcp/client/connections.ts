import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport, StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { FetchLike, Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { type CallToolResult, CallToolResultSchema, ErrorCode, McpError } from "@modelcontextprotocol/sdk/types.js";
import { EnvHttpProxyAgent, fetch } from "undici";
import { z } from "zod";
import { ACTIVE, type Fields, isActive, type McpServer, messageOf, proxiesOf, rootOf, type Variables } from "#engine";
import type { Store } from "../../../../lib/store/store.js";
import { ProgramTransport } from "./program.js";

/** Long enough for `npx` to fetch a server. */
const START_MS = 60_000;
const DEFAULT_TIMEOUT_S = 300;
const CHECK_EVERY_MS = 500;
/** How long to wait for a server to acknowledge the end of its session. */
const TERMINATE_MS = 500;
const MAX_PAGES = 20;

export interface ServerContext {
  store: Store;
  run: string;
  name: string;
  server: McpServer;
  /** The environment that a stdio server inherits. */
  env: Variables;
  /** They name the proxy for a remote server. */
  settings: Variables;
  signal: AbortSignal;
}

/** One for each server and tree of runs, so that a server keeps its state from one call to the next. */
const open = new Map<string, Connection>();

/** Each entry is checked by itself, since the SDK's own listing loses every tool for one that it dislikes. */
const toolPage = z.object({ tools: z.array(z.unknown()), nextCursor: z.string().nullish() });

/** The server has forgotten the session, and so did not act on the request. */
class SessionExpired extends Error {}

export function listTools(use: ServerContext): Promise<unknown[]> {
  return inSession(use, async (client, signal) => {
    const tools: unknown[] = [];
    let cursor: string | undefined;
    for (let page = 0; page < MAX_PAGES && (page === 0 || cursor); page++) {
      const options = { signal, timeout: START_MS };
      const listed = await client.request({ method: "tools/list", params: { cursor } }, toolPage, options);
      tools.push(...listed.tools);
      cursor = listed.nextCursor ?? undefined;
    }
    return tools;
  });
}

/** A result is not checked against the tool's `outputSchema`: the effect has happened, and a model reads any shape. */
export function callServer(use: ServerContext, name: string, args: Fields): Promise<CallToolResult> {
  const timeout = (use.server.timeout ?? DEFAULT_TIMEOUT_S) * 1000;
  const request = { method: "tools/call", params: { name, arguments: args } } as const;
  const anyStructure = CallToolResultSchema.extend({ structuredContent: z.unknown().optional() });
  return inSession(
    use,
    (client, signal) => client.request(request, anyStructure, { signal, timeout }) as Promise<CallToolResult>,
  );
}

function inSession<T>(use: ServerContext, work: (client: Client, signal: AbortSignal) => Promise<T>): Promise<T> {
  const attempt = (): Promise<T> => connectionFor(use).using(use.signal, work);
  return attempt().catch((error: unknown) => (error instanceof SessionExpired ? attempt() : Promise.reject(error)));
}

/** The status with which a server turned a request down. The SSE transport gives it only in its message. */
function refusalOf(error: unknown): number | undefined {
  const inMessage = Number(/^Error POSTing to endpoint \(HTTP (\d+)\)/.exec(messageOf(error))?.[1]);
  const status = error instanceof StreamableHTTPError ? Number(error.code) : inMessage;
  return status >= 400 && status < 500 ? status : undefined;
}

function connectionFor(use: ServerContext): Connection {
  const key = JSON.stringify([rootOf(use.run), use.name, use.server]);
  const known = open.get(key);
  if (known) return known;
  const made: Connection = new Connection(use, () => open.get(key) === made && open.delete(key));
  open.set(key, made);
  return made;
}

class Connection {
  private readonly client = new Client({ name: "outlast", version: "1" });
  private readonly transport: Transport;
  private readonly ready: Promise<void>;
  private readonly watch: NodeJS.Timeout;
  private users = 0;
  private closed = false;
  private expired = false;

  constructor(
    private readonly use: ServerContext,
    private readonly forget: () => void,
  ) {
    this.transport = transportFor(use);
    this.client.onclose = () => this.close();
    this.ready = this.client.connect(this.transport, { timeout: START_MS });
    this.ready.catch(() => this.close());
    // Polled, because a run can become inactive without any activity running to report it.
    this.watch = setInterval(() => this.closeIfUnused().catch(() => this.close()), CHECK_EVERY_MS).unref();
  }

  /** Its errors say whether the server was reached, which is what the model must know before it tries again. */
  async using<T>(over: AbortSignal, work: (client: Client, signal: AbortSignal) => Promise<T>): Promise<T> {
    const server = `The MCP server ${this.use.name}`;
    // The SDK would cancel a request that has long been answered, when the attempt's own signal fires.
    const request = new AbortController();
    const abort = (): void => request.abort(over.reason);
    over.addEventListener("abort", abort);
    this.users += 1;
    let reached = false;
    try {
      over.throwIfAborted();
      const late = sleep(START_MS, true, { signal: request.signal, ref: false });
      if (await Promise.race([this.ready, late])) throw new Error(`It did not answer in ${START_MS / 1000} s.`);
      reached = true;
      return await work(this.client, request.signal);
    } catch (error) {
      if (!reached) throw new Error(`${server} could not be reached: ${this.causeOf(error)}`);
      const cutOff: number[] = [ErrorCode.ConnectionClosed, ErrorCode.RequestTimeout];
      if (error instanceof McpError && !cutOff.includes(error.code)) throw new Error(`${server}: ${error.message}`);
      const cause = this.causeOf(error);
      const status = refusalOf(error);
      // The protocol says 404, and servers copied from the SDK's examples say 400.
      if (status === 404 || (status === 400 && /session|not initialized|no transport/i.test(cause))) {
        // Closing now would cut off the calls beside this one, before they learn that they did not run either.
        this.expired = true;
        this.forget();
        throw new SessionExpired(`${server} does not know the session, so the call did not run: ${cause}`);
      }
      if (status) throw new Error(`${server} refused the call with HTTP ${status}, so it did not run: ${cause}`);
      if (!(error instanceof McpError)) this.close();
      throw new Error(`${server} gave no answer, so the outcome is unknown: ${cause}`);
    } finally {
      this.users -= 1;
      over.removeEventListener("abort", abort);
      if (this.expired && this.users === 0) this.close();
    }
  }

  private causeOf(error: unknown): string {
    const ending = this.transport instanceof ProgramTransport && this.transport.ending;
    return ending || messageOf((error as Error).cause ?? error);
  }

  private async closeIfUnused(): Promise<void> {
    const { runs } = this.use.store;
    const root = await runs.find(rootOf(this.use.run));
    const isAtWork = root && (isActive(root) || (await runs.hasBelow(root.id, ACTIVE)));
    if (!isAtWork && this.users === 0) this.close();
  }

  private close(): void {
    if (this.closed) return;
    this.closed = true;
    this.forget();
    clearInterval(this.watch);
    const { transport } = this;
    const terminated = transport instanceof StreamableHTTPClientTransport && transport.terminateSession();
    Promise.race([terminated, sleep(TERMINATE_MS)])
      .finally(() => transport.close())
      .catch(() => undefined);
  }
}

function transportFor({ server, env, settings }: ServerContext): Transport {
  if (!server.url) return new ProgramTransport(server, env);
  // A call has a timeout of its own, and a stream of events may be silent for hours.
  const dispatcher = new EnvHttpProxyAgent({ ...proxiesOf(settings), headersTimeout: 0, bodyTimeout: 0 });
  const proxied = (url: string | URL, init?: object) => fetch(url, { ...init, dispatcher });
  const options = { requestInit: { headers: server.headers }, fetch: proxied as unknown as FetchLike };
  const url = new URL(server.url);
  return server.type === "sse" ? new SSEClientTransport(url, options) : new StreamableHTTPClientTransport(url, options);
}
