import { type McpServers, PROVIDERS, type TurnSpec } from "#engine";
import type { Environment } from "../system/handover.js";
import { loadMcpServers } from "../system/settings.js";
import type { Session } from "./session.js";

/** This client's environment, for a run with this spec. `added` are the caller's own MCP servers. */
export function environmentFor(session: Session, spec: TurnSpec, added?: McpServers, setup?: object): Environment {
  const environment = session.environment();
  const { path, names = [], tracked } = environment.folder_keys ?? {};
  const used = tracked ? [] : names.filter((name) => mayUseKey(name, spec, setup));
  if (used.length > 0) session.noticeOnce(`Using ${used.join(", ")} from ${path}.`);
  for (const name of spec.pass_env ?? [])
    if (!environment.settings[name]) session.noticeOnce(`${name} is not set, so --pass-env cannot pass it.`);
  if (!spec.mcp_servers) return environment;
  return { ...environment, mcp_servers: mcpServersFor(session, spec, added), added_mcp_servers: added };
}

/** Searches the JSON, because each kind keeps its models in other fields. A resumed fleet's setup is not passed. */
function mayUseKey(name: string, spec: TurnSpec, setup?: object): boolean {
  const [provider] = Object.entries(PROVIDERS).find(([, { keyVariable }]) => keyVariable === name) ?? [];
  const isForTool = spec.search === provider || (spec.images && provider === "openai") || spec.pass_env?.includes(name);
  return isForTool || (!setup && spec.roots.length === 0) || JSON.stringify([spec, setup]).includes(`"${provider}/`);
}

/** Where two have one name, the configuration's wins: only there can the user mark tools as safe. */
export function mcpServersFor(session: Session, { roots, cwd }: TurnSpec, added?: McpServers): McpServers {
  const variables = { ...session.environment().settings, workspaceFolder: roots[0] ?? cwd };
  return { ...added, ...loadMcpServers(session.home, variables) };
}
