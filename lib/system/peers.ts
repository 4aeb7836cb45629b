// Optional peers: heavy packages that few runs need.
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { OutlastError, type Variables } from "#engine";
import { locateHome } from "./home.js";

const require = createRequire(import.meta.url);

/** The versions that the tests run. */
const PEERS = {
  "@aws-sdk/credential-providers": "3.1197.0",
  "@aws/bedrock-token-generator": "1.1.0",
  "@google/adk": "2.0.0",
  "@openai/agents": "0.14.3",
};

export type Peer = keyof typeof PEERS;

export const AWS_PEERS: readonly Peer[] = ["@aws/bedrock-token-generator", "@aws-sdk/credential-providers"];

/** The same command works however Outlast was installed, and what it installs survives an upgrade. */
export function installCommand(names: readonly Peer[], variables: Variables): string {
  const packages = names.map((name) => `${name}@${PEERS[name]}`).join(" ");
  return `npm install --prefix ${JSON.stringify(folderOf(variables))} ${packages}`;
}

/** Beside Outlast or in its data folder, and never in the project's, whose files must not load code. */
export function findPeer(name: Peer, variables: Variables): string | undefined {
  const folders = [...(require.resolve.paths(name) ?? []), join(folderOf(variables), "node_modules")];
  const folder = folders.find((path) => existsSync(join(path, name, "package.json")));
  return folder && join(folder, name);
}

export function requirePeers(names: readonly Peer[], variables: Variables): void {
  const missing = names.find((name) => !findPeer(name, variables));
  if (missing)
    throw new OutlastError(`${missing} is not installed. Install it with \`${installCommand(names, variables)}\`.`);
}

/** Prefers the ES module: `require` of Google's package would block the worker's heartbeats three times as long. */
export async function loadPeer<Exports>(name: Peer, variables: Variables): Promise<Exports> {
  requirePeers([name], variables);
  const folder = String(findPeer(name, variables));
  const entry: unknown = require(join(folder, "package.json")).exports?.["."]?.import;
  return typeof entry === "string" ? import(pathToFileURL(join(folder, entry)).href) : require(folder);
}

function folderOf(variables: Variables): string {
  return join(locateHome(variables).data, "packages");
}
