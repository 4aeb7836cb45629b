import { once } from "node:events";
import {
  type ListenOptions,
  listen,
  mcpServer,
  type ServerDefinition,
} from "../../activities/tools/mcp/server/index.js";
import { brokenLine, type Extension } from "../../lib/extensions/index.js";
import type { Group } from "../operations/groups.js";
import { Scope, type ScopeOptions } from "../operations/scope.js";
import { serverDefinition } from "./definition.js";
import { seatDefinition } from "./seat.js";
import { StdioTransport } from "./stdio.js";

interface ServeOptions extends ScopeOptions {
  groups: readonly Group[];
  seat: string | undefined;
  /** Without it, the server speaks on stdin and stdout. */
  http: Omit<ListenOptions, "token"> | undefined;
}

type Closable = { close(): Promise<void> };

/** Returns once the input has ended or a signal has come, and the calls in progress are over. */
export async function serve(options: ServeOptions): Promise<void> {
  const scope = new Scope(options);
  const { seat, groups, http } = options;
  const definition =
    seat === undefined
      ? serverDefinition(scope, groups, await extensionsOf(scope))
      : seatDefinition(scope.outlast, scope.session, seat);
  const server = await (http ? overHttp(definition, scope, http) : overStdio(definition));
  // Closing cancels the calls in progress, which ends their commands.
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => server.close());
  await once(process, "beforeExit");
  await scope.close();
}

/** As they were when the server started. */
async function extensionsOf({ outlast, session }: Scope): Promise<Extension[]> {
  const { loaded, broken } = await outlast.extensions.list();
  for (const file of broken) session.notice(brokenLine(file));
  return loaded;
}

async function overStdio(definition: ServerDefinition): Promise<Closable> {
  const server = mcpServer(definition);
  await server.connect(new StdioTransport());
  return server;
}

async function overHttp(
  definition: ServerDefinition,
  { session }: Scope,
  http: ServeOptions["http"],
): Promise<Closable> {
  const given = session.environment().settings.OUTLAST_MCP_TOKEN?.trim();
  const listener = await listen(definition, { ...http, token: given });
  const token = given ? "$OUTLAST_MCP_TOKEN" : listener.token;
  session.notice(`Serving MCP at ${listener.url}\nEach request needs the header "Authorization: Bearer ${token}".`);
  return listener;
}
