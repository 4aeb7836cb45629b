import { once } from "node:events";
import { createServer } from "node:http";
import { text as bodyOf } from "node:stream/consumers";
import { onTestFinished } from "./overlap.js";

/** A loopback server for the length of a test. A route may be a function of the request. */
export async function site(routes) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const url = new URL(request.url, "http://localhost");
    const seen = { url, method: request.method, headers: request.headers, body: await bodyOf(request) };
    requests.push(seen);
    const route = routes[url.pathname] ?? routes["*"] ?? { status: 404 };
    const {
      status = 200,
      type = "text/plain",
      headers,
      body,
      hangs,
    } = typeof route === "function" ? route(seen) : route;
    if (!hangs) response.writeHead(status, { "content-type": type, ...headers }).end(body);
  });
  const found = { requests, connections: 0 };
  server.on("connection", () => found.connections++);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address();
  return Object.assign(found, { port, host: `127.0.0.1:${port}`, url: `http://127.0.0.1:${port}` });
}

export const redirect = (location) => ({ status: 302, headers: { location } });
export const json = (value, status = 200) => ({ status, type: "application/json", body: JSON.stringify(value) });
