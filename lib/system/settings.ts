import { join, resolve } from "node:path";
import { parse } from "smol-toml";
import { z } from "zod";
import type { Config, McpServer, McpServers, Variables } from "#engine";
import {
  given,
  mcpServersSchema,
  OutlastError,
  PROVIDER_SECRETS,
  SECRET_VARIABLES,
  savedSchema,
  settingFields,
} from "#engine";
import { type FleetConfig, fleetConfigSchema } from "../kinds/fleet/options.js";
import { storeName } from "../store/backend.js";
import { hashOf } from "../store/blobs.js";
import { readEnvFile, readFolderKeys } from "./env-files.js";
import type { Environment } from "./handover.js";
import { type Home, locateHome } from "./home.js";
import { readUserFile } from "./user-file.js";

/** What a git hook inherits about its own repository. It would point every other git command there too. */
const GIT_LOCATION = /^GIT_(DIR|WORK_TREE|INDEX_FILE|PREFIX|COMMON_DIR|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES)$/;

const configSchema = savedSchema<Config>({
  ...settingFields,
  fleet: fleetConfigSchema,
  app: z.strictObject({ banner: z.boolean() }).partial(),
});

/** The user's own variables: the process's win over those in the configuration folder's `.env`. */
export function layersOf(home: Home, variables: Variables): Array<{ source: string; values: Variables }> {
  const own = join(home.config, ".env");
  return [
    { source: own, values: readEnvFile(own) },
    { source: "the environment", values: variables },
  ];
}

/** For what belongs to no project, such as the store or a beat: the only `.env` read is the configuration folder's. */
export function homeEnvironment(home: Home, variables: Variables): Environment {
  const layers = layersOf(home, variables).map(({ values }) => values);
  return {
    settings: Object.assign({}, ...layers.map((layer) => pick(layer, (_, value) => Boolean(value?.trim())))),
    shell: pick(variables, (name) => !SECRET_VARIABLES.includes(name) && !GIT_LOCATION.test(name)),
    withheld: PROVIDER_SECRETS.filter((name) => variables[name]?.trim()),
  };
}

/** The `.env` in `cwd` adds only the providers' keys that the user lacks. */
export function loadEnvironment(home: Home, cwd: string, variables: Variables): Environment {
  const own = homeEnvironment(home, variables);
  const { found, values } = readFolderKeys(cwd, own.settings);
  // The service reads it, from another folder.
  const { NODE_EXTRA_CA_CERTS: certificates } = own.settings;
  const paths = given({ NODE_EXTRA_CA_CERTS: certificates && resolve(cwd, certificates) });
  return { ...own, settings: { ...own.settings, ...paths, ...values }, folder_keys: found };
}

/** As `locateHome`, for the cluster that the settings name, if they name one. */
export function homeFor(variables: Variables): Home {
  const home = locateHome(variables);
  const { settings } = homeEnvironment(home, variables);
  const { TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace } = settings;
  if (!address) return home;
  return { ...home, cluster: hashOf(JSON.stringify([address, namespace, storeName(home, settings)])).slice(0, 6) };
}

export function loadConfig(home: Home): Config & { fleet?: FleetConfig; app?: { banner?: boolean } } {
  const withoutEmpty = (table: object): unknown =>
    Object.fromEntries(
      Object.entries(table)
        .filter(([, value]) => value !== "")
        // MCP servers' documentation uses this spelling.
        .map(([key, value]) => [key === "mcpServers" ? "mcp_servers" : key, value])
        .map(([key, value]) => [key, key === "fleet" && typeof value === "object" ? withoutEmpty(value) : value]),
    );
  return readUserFile(join(home.config, "config.toml"), (text) => withoutEmpty(parse(text)), configSchema) ?? {};
}

/** Fills in each `${NAME}` or `${NAME:-default}`. An error names the `user` of a variable, and a `fix` other than setting it. */
export function expandVariables(text: string, variables: Variables, user: string, fix: string): string {
  return text.replace(/\$\{(?:env:)?(\w+)(?::-([^}]*))?\}/g, (_, variable: string, otherwise?: string) => {
    const uses = `${user} uses \${${variable}}`;
    if (SECRET_VARIABLES.includes(variable))
      throw new OutlastError(`${uses}, a key that Outlast passes to no program. Give it a variable of its own.`);
    const value = variables[variable] ?? otherwise;
    if (value === undefined) throw new OutlastError(`${uses}, which is not set. Set it, or ${fix}.`);
    return value;
  });
}

function pick(variables: Variables, keep: (name: string, value: string | undefined) => boolean): Variables {
  return Object.fromEntries(Object.entries(variables).filter(([name, value]) => keep(name, value)));
}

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
