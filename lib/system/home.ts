import { randomUUID } from "node:crypto";
import {
  chmodSync,
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { codeOf, OutlastError, type Variables } from "#engine";

const UNUSABLE = ["EACCES", "EPERM", "EROFS", "ENOTDIR", "EEXIST"];

/** Where Outlast keeps things. All but `config` are private to the user and out of every tool's reach. */
export interface Home {
  config: string;
  /** The store, Temporal's database and program, and the signing key. */
  data: string;
  /** What belongs to live processes: the service's lock and log, runs' environments, commands' output. */
  state: string;
  cache: string;
  /** Keeps the live files of a cluster's runs apart from those of the embedded service's, and of other clusters'. */
  cluster?: string;
}

/** A path in the state folder. */
export function statePath({ state, cluster }: Home, name: string): string {
  return join(state, cluster ? `${cluster}-${name}` : name);
}

export function locateHome(variables: Variables): Home {
  if (variables.OUTLAST_HOME) {
    const root = resolve(variables.OUTLAST_HOME);
    return { config: root, data: join(root, "data"), state: join(root, "state"), cache: join(root, "cache") };
  }
  const xdg = (name: string, fallback: string): string =>
    resolve(variables[`XDG_${name}_HOME`] || join(variables.HOME || homedir(), fallback), "outlast");
  return {
    config: xdg("CONFIG", ".config"),
    data: xdg("DATA", ".local/share"),
    state: xdg("STATE", ".local/state"),
    cache: xdg("CACHE", ".cache"),
  };
}

export function privateFolder(...path: string[]): string {
  const folder = join(...path);
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    chmodSync(folder, 0o700);
  } catch (error) {
    if (!UNUSABLE.includes(codeOf(error) ?? "")) throw error;
    throw new OutlastError(
      `${folder} cannot be made a private folder (${codeOf(error)}). Set OUTLAST_HOME or --cfg to a folder of your own.`,
    );
  }
  return folder;
}

/** A name for a run's own file or folder. */
export function fileNameOf(run: string): string {
  return encodeURIComponent(run);
}

/** In place of a run's id, for files that no run owns. They count as leftovers once this process has ended. */
export function unstoredId(): string {
  return `~${process.pid}~${randomUUID().slice(0, 8)}`;
}

/** Readers see the old content or the new, never a part. With `keep`, the first writer wins. */
export function writePrivate(path: string, content: string | Uint8Array, { keep = false } = {}): void {
  const staged = path + unstoredId();
  try {
    writeFileSync(staged, content, { mode: 0o600, flush: true });
    (keep ? linkSync : renameSync)(staged, path);
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  } finally {
    rmSync(staged, { force: true });
  }
}

/** Undefined if there is no such file. */
export function readBytes(path: string): Buffer | undefined {
  try {
    return readFileSync(path);
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw error;
  }
}

/** The file as UTF-8 without a byte order mark, or undefined if there is none. */
export function readText(path: string): string | undefined {
  const bytes = readBytes(path);
  return bytes && new TextDecoder().decode(bytes);
}

/** For files that Outlast itself wrote. */
export function readJson<T>(path: string): T | undefined {
  const text = readText(path);
  return text === undefined ? undefined : (JSON.parse(text) as T);
}

/** The queue of the machine that has the files. It is stored, because a laptop's host name changes with its network. */
export function taskQueueOf(home: Home): string {
  const path = join(privateFolder(home.data), "task-queue");
  if (!existsSync(path)) writePrivate(path, `outlast-${randomUUID().slice(0, 8)}`, { keep: true });
  return readFileSync(path, "utf8");
}

/** The names in a folder that another process may remove at any moment. There are none once it has. */
export function namesInFolder(path: string): string[] {
  try {
    return readdirSync(path);
  } catch (error) {
    if (codeOf(error) === "ENOENT") return [];
    throw error;
  }
}

/** As `namesInFolder`, where a folder that cannot be read for any reason counts as empty. */
export function namesIfReadable(path: string): string[] {
  try {
    return existsSync(path) ? readdirSync(path) : [];
  } catch {
    return [];
  }
}

export function isFolder(path: string): boolean {
  return statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;
}
