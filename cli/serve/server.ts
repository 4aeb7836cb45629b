import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { getRequestListener } from "@hono/node-server";
import { codeOf, messageOf, OutlastError } from "#engine";
import { saveServerAddress } from "../../lib/system/server-files.js";
import type { Scope } from "../operations/index.js";
import type { Address } from "./address.js";
import { createApp } from "./app.js";
import { keepServiceUp } from "./keep-service.js";
import { Streams } from "./streams.js";
import type { TokenSource } from "./token.js";

/** How long the requests in hand may take to finish. */
const DRAIN_MS = 3000;
const CLOSE_IDLE_EVERY_MS = 25;

export interface Listening {
  /** The public address, if there is one. */
  url: string;
  /** The listener's own. */
  direct: string;
  close(): Promise<void>;
}

export async function startServer(scope: Scope, address: Address, token: TokenSource): Promise<Listening> {
  const { session } = scope;
  // A store or a token that cannot be read fails the command, and not each request.
  await session.store();
  token();
  const streams = new Streams(token, session.notice);
  const server = createServer(getRequestListener(createApp(scope, address, token, streams).fetch));
  await listen(server, address);
  const direct = address.direct((server.address() as AddressInfo).port);
  const url = address.public?.origin ?? direct;
  saveServerAddress(session.home, url);

  const closing = new AbortController();
  void keepServiceUp(session, closing.signal);
  async function close(): Promise<void> {
    closing.abort();
    const closed = once(server.close(), "close");
    streams.endAll();
    const timer = setInterval(() => server.closeIdleConnections(), CLOSE_IDLE_EVERY_MS);
    await Promise.race([closed, sleep(DRAIN_MS, undefined, { ref: false })]);
    clearInterval(timer);
    server.closeAllConnections();
  }
  return { url, direct, close };
}

async function listen(server: Server, { host, port }: Address): Promise<void> {
  try {
    await once(server.listen(port, host), "listening");
  } catch (error) {
    const notHere = `${host} is not an address of this machine. Give another --host.`;
    const causes: Record<string, string> = {
      EADDRINUSE: `Port ${port} is in use. Give another --port. If Outlast is serving there, \`outlast serve --link\` prints its link.`,
      EACCES: `This user may not listen on port ${port}. Give a --port above 1023.`,
      ...{ EADDRNOTAVAIL: notHere, ENOTFOUND: notHere, EAI_AGAIN: notHere },
    };
    throw new OutlastError(causes[codeOf(error) ?? ""] ?? `Cannot listen on ${host}:${port}: ${messageOf(error)}`);
  }
}
