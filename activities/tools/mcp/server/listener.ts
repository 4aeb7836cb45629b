import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { codeOf, messageOf, OutlastError } from "#engine";
import { isSameSecret } from "../../../../lib/system/same-secret.js";
import type { ServerDefinition } from "./definition.js";
import { MAX_MESSAGE_BYTES, mcpServer } from "./protocol.js";

const LOOPBACK = "127.0.0.1";
const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;
const PATHS = { "streamable-http": "/mcp", sse: "/sse" } as const;
const SSE_POSTS = "/messages";
/** Node's own `fetch` drops a stream that is silent for five minutes. */
const KEEP_ALIVE_MS = 15_000;

export interface ListenOptions {
  transport?: keyof typeof PATHS;
  /** By default, a free one. */
  port?: number;
  /** By default, a new one. */
  token?: string;
}

export interface Listener {
  url: string;
  /** Every request must carry it, as `Authorization: Bearer TOKEN`. */
  token: string;
  close(): Promise<void>;
}

type Handler = (request: IncomingMessage, response: ServerResponse, url: URL) => Promise<void>;

/** Serves only local clients that hold the token, and never a web page. */
export async function listen(definition: ServerDefinition, options: ListenOptions = {}): Promise<Listener> {
  const { transport = "streamable-http", port = 0, token = randomBytes(24).toString("hex") } = options;
  const routes = transport === "sse" ? sseRoutes(definition) : streamableRoutes(definition);
  const route = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    const { host = "", origin, authorization = "" } = request.headers;
    // Against DNS rebinding: a page can point its own name at this address, but cannot change the Host header.
    if (!LOOPBACK_HOST.test(host)) return refuse(response, 403, "The Host header must name this machine's loopback.");
    if (origin !== undefined && origin !== `http://${host}`)
      return refuse(response, 403, "That Origin is not allowed.");
    if (!isSameSecret(/^Bearer +(.+)$/i.exec(authorization)?.[1] ?? "", token)) {
      response.setHeader("WWW-Authenticate", "Bearer");
      return refuse(response, 401, "Send the server's token as `Authorization: Bearer TOKEN`.");
    }
    const url = new URL(request.url ?? "/", `http://${LOOPBACK}`);
    const handler = routes.get(`${request.method} ${url.pathname}`);
    if (handler) return handler(request, response, url);
    refuse(response, url.pathname === PATHS[transport] ? 405 : 404, `This serves ${[...routes.keys()].join(" and ")}.`);
  };

  const http = createServer((request, response) => {
    route(request, response).catch((error: unknown) => refuse(response, 400, messageOf(error)));
  });
  await once(http.listen(port, LOOPBACK), "listening").catch((error: unknown) => {
    throw new OutlastError(`Port ${port} cannot be used (${codeOf(error)}). Choose another with --port.`);
  });
  return {
    url: `http://${LOOPBACK}:${(http.address() as AddressInfo).port}${PATHS[transport]}`,
    token,
    async close() {
      http.close().closeAllConnections();
      await once(http, "close");
    },
  };
}

/** Without sessions, so a client carries on as it was when the server has been restarted. */
function streamableRoutes(definition: ServerDefinition): Map<string, Handler> {
  const post: Handler = async (request, response) => {
    const server = mcpServer(definition);
    const transport = new StreamableHTTPServerTransport({ maxRequestBodySize: MAX_MESSAGE_BYTES });
    response.on("close", () => server.close());
    await server.connect(transport);
    await transport.handleRequest(request, response);
  };
  return new Map([[`POST ${PATHS["streamable-http"]}`, post]]);
}

function sseRoutes(definition: ServerDefinition): Map<string, Handler> {
  const streams = new Map<string | null, SSEServerTransport>();
  const open: Handler = (_, response) => {
    const transport = new SSEServerTransport(SSE_POSTS, response);
    const keepAlive = setInterval(() => response.write(":\n\n"), KEEP_ALIVE_MS);
    streams.set(transport.sessionId, transport);
    response.on("close", () => {
      clearInterval(keepAlive);
      streams.delete(transport.sessionId);
    });
    return mcpServer(definition).connect(transport);
  };
  const post: Handler = async (request, response, url) => {
    const transport = streams.get(url.searchParams.get("sessionId"));
    if (!transport) return refuse(response, 404, "That stream has ended. Open another.");
    await transport.handlePostMessage(request, response);
  };
  return new Map([
    [`GET ${PATHS.sse}`, open],
    [`POST ${SSE_POSTS}`, post],
  ]);
}

function refuse(response: ServerResponse, status: number, message: string): void {
  if (response.headersSent) return void response.end();
  response.writeHead(status, { "Content-Type": "application/json" });
  response.end(JSON.stringify({ jsonrpc: "2.0", id: null, error: { code: -32000, message } }));
}
