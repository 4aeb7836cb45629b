import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { type CallToolResult, ErrorCode, McpError, type Tool } from "@modelcontextprotocol/sdk/types.js";
import { ACTIVE, type Fields, isActive, type McpServer, messageOf, rootOf, type Variables } from "#engine";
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
  signal: AbortSignal;
}

/** One for each server and tree of runs, so that a server keeps its state from one call to the next. */
const open = new Map<string, Connection>();

export function listTools(use: ServerContext): Promise<Tool[]> {
  return connectionFor(use).using(use.signal, async (client, signal) => {
    const tools: Tool[] = [];
    let cursor: string | undefined;
    for (let page = 0; page < MAX_PAGES && (page === 0 || cursor); page++) {
      const listed = await client.listTools({ cursor }, { signal, timeout: START_MS });
      tools.push(...listed.tools);
      cursor = listed.nextCursor;
    }
    return tools;
  });
}

export function callServer(use: ServerContext, name: string, args: Fields): Promise<CallToolResult> {
  const timeout = (use.server.timeout ?? DEFAULT_TIMEOUT_S) * 1000;
  return connectionFor(use).using(
    use.signal,
    (client, signal) =>
      client.callTool({ name, arguments: args }, undefined, { signal, timeout }) as Promise<CallToolResult>,
  );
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
      if (!(error instanceof McpError)) this.close();
      throw new Error(`${server} gave no answer, so the outcome is unknown: ${cause}`);
    } finally {
      this.users -= 1;
      over.removeEventListener("abort", abort);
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

function transportFor({ server, env }: ServerContext): Transport {
  if (!server.url) return new ProgramTransport(server, env);
  const options = { requestInit: { headers: server.headers } };
  const url = new URL(server.url);
  return server.type === "sse" ? new SSEClientTransport(url, options) : new StreamableHTTPClientTransport(url, options);
}
