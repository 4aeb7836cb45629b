import { rmSync } from "node:fs";
import { join } from "node:path";
import { type McpServers, rootOf, type Variables } from "#engine";
import type { FolderKeys } from "./env-files.js";
import { fileNameOf, type Home, privateFolder, readJson, statePath, writePrivate } from "./home.js";

/** The environment of the command that started a run. The service's own is stale, so no run uses it. */
export interface Environment {
  /** With the `.env` files merged in: keys, addresses and Outlast's own variables. */
  settings: Variables;
  /** What the user's own programs inherit. It holds no provider's key, and commands get it without any credential. */
  shell: Variables;
  mcp_servers?: McpServers;
  /** Those of them that the caller gave, which `resume` cannot read again from the configuration. */
  added_mcp_servers?: McpServers;
  /** The providers' keys that the shell itself had, by name. A harness's CLI gets these back, and none from a `.env`. */
  withheld?: string[];
  folder_keys?: FolderKeys;
}

export function environmentPath(home: Home, run: string): string {
  return join(statePath(home, "environments"), `${fileNameOf(rootOf(run))}.json`);
}

/** One file serves a run's whole tree. */
export function saveEnvironment(home: Home, run: string, environment: Environment): void {
  privateFolder(home.state);
  privateFolder(statePath(home, "environments"));
  writePrivate(environmentPath(home, run), JSON.stringify(environment));
}

export function readEnvironment(home: Home, run: string): Environment | undefined {
  return readJson<Environment>(environmentPath(home, run));
}

export function removeEnvironment(home: Home, run: string): void {
  rmSync(environmentPath(home, run), { force: true });
}
