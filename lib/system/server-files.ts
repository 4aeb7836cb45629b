// What `outlast serve` keeps in the data folder, which no tool can read.
import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { type Home, privateFolder, readText, writePrivate } from "./home.js";

const TOKEN = "serve-token";
const ADDRESS = "serve-address";

/** Made on first use. */
export function storedToken(home: Home): string {
  const path = join(home.data, TOKEN);
  const kept = readText(path)?.trim();
  if (kept) return kept;
  writeToken(home, { keep: kept === undefined });
  return storedToken(home);
}

export function replaceToken(home: Home): void {
  writeToken(home, { keep: false });
}

function writeToken(home: Home, options: { keep: boolean }): void {
  writePrivate(join(privateFolder(home.data), TOKEN), randomBytes(24).toString("hex"), options);
}

/** It stays after the server ends, since a notification may be opened days later. */
export function saveServerAddress(home: Home, url: string): void {
  writePrivate(join(privateFolder(home.data), ADDRESS), url);
}

export function serverAddress(home: Home): string | undefined {
  return readText(join(home.data, ADDRESS));
}

/** The run on the page, if a server has ever been started. It holds no token. */
export function linkToRun(home: Home, id: string): string | undefined {
  const address = serverAddress(home);
  return address && `${address}/#/runs/${id.split("/").map(encodeURIComponent).join("/")}`;
}
