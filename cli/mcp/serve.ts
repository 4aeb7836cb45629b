import { once } from "node:events";
import type { Offer } from "../../activities/tools/mcp/server/definition.js";
import { addedTools } from "../../activities/tools/mcp/server/direct-tools.js";
import type { ListenOptions } from "../../activities/tools/mcp/server/listener.js";
import { mcpServer } from "../../activities/tools/mcp/server/protocol.js";
import { offerOf } from "./definition.js";
import type { Group } from "./groups.js";
import { Scope, type ScopeOptions } from "./scope.js";
import { seatOffer } from "./seat.js";
import { StdioTransport } from "./stdio.js";

export interface ServeOptions extends ScopeOptions {
  groups: readonly Group[];
  seat: string | undefined;
  /** Without it, the server speaks on stdin and stdout. */
  http: Omit<ListenOptions, "token"> | undefined;
}

type Closable = { close(): Promise<void> };

/** Returns once the input has ended or a signal has come, and the calls in hand are over. */
export async function serve(options: ServeOptions): Promise<void> {
  const scope = new Scope(options);
  const { seat, groups, http } = options;
  const offer =
    seat === undefined
      ? offerOf(scope, groups, await addedTools(scope))
      : seatOffer(scope.outlast, scope.session, seat);
  const server = await (http ? overHttp(offer, scope, options) : overStdio(offer));
  // Closing cancels the calls in hand, which ends their commands.
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => server.close());
  await once(process, "beforeExit");
  await scope.close();
}

async function overStdio(offer: Offer): Promise<Closable> {
  const server = mcpServer(offer);
  await server.connect(new StdioTransport());
  return server;
}

async function overHttp(offer: Offer, { session }: Scope, { http, onNotice }: ServeOptions): Promise<Closable> {
  const { listen } = await import("../../activities/tools/mcp/server/listener.js");
  const given = session.environment().settings.OUTLAST_MCP_TOKEN?.trim();
  const listener = await listen(offer, { ...http, token: given });
  const token = given ? "$OUTLAST_MCP_TOKEN" : listener.token;
  onNotice(`Serving MCP at ${listener.url}\nEach request needs the header "Authorization: Bearer ${token}".`);
  return listener;
}
