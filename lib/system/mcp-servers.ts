import { join } from "node:path";
import { z } from "zod";
import { type McpServer, type McpServers, mcpServersSchema } from "../engine/mcp-servers.js";
import type { Variables } from "../engine/models.js";
import { given } from "../engine/options.js";
import type { Home } from "./home.js";
import { expandVariables, loadConfig } from "./settings.js";
import { readUserFile } from "./user-file.js";

const fileSchema = z.object({ mcpServers: mcpServersSchema });

/** The servers in the configuration folder, with each `${NAME}` filled in. No other folder is ever read for them. */
export function loadMcpServers(home: Home, variables: Variables): McpServers {
  const pasted = readUserFile(join(home.config, "mcp.json"), (text) => JSON.parse(text), fileSchema);
  const all = Object.entries({ ...pasted?.mcpServers, ...loadConfig(home).mcpServers });
  return Object.fromEntries(
    all.filter(([, server]) => !server.disabled).map(([name, server]) => [name, expandServer(name, server, variables)]),
  );
}

function expandServer(name: string, server: McpServer, variables: Variables): McpServer {
  const fill = (text: string): string =>
    expandVariables(text, variables, `The MCP server ${name}`, "disable the server");
  const fillAll = (table?: Record<string, string>): Record<string, string> | undefined =>
    table && Object.fromEntries(Object.entries(table).map(([key, value]) => [key, fill(value)]));
  const { command, args, cwd, url, env, headers } = server;
  return {
    ...server,
    ...given({ command: command && fill(command), cwd: cwd && fill(cwd), url: url && fill(url) }),
    ...given({ args: args?.map(fill), env: fillAll(env), headers: fillAll(headers) }),
  };
}
