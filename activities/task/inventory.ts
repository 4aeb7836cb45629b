// What set-up left in a task's worktree. It is never committed, and nothing else untracked is there when the gate runs.
import { existsSync, lstatSync, readlinkSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { foldersOf } from "../../lib/system/checkpoints/names.js";
import { decodeName, namesIn, pathOf } from "../../lib/system/git.js";
import { readJson, writePrivate } from "../../lib/system/home.js";
import { isByproductFolder, isPackageFolder } from "../../lib/system/project-files.js";
import { isSecret } from "../../lib/system/secret-paths.js";
import type { TaskWorktree } from "../../lib/system/task-worktree.js";
import { copyIncluded } from "../../lib/system/worktree-include.js";
import { isDependencyFile } from "../../lib/system/worktree-setup.js";

type Stamps = Array<[name: string, stamp: string]>;

interface Inventory {
  /** The commit that set-up ran on. Absent if it failed. */
  commit?: string;
  untracked: Stamps;
  /** The outermost untracked folders. */
  folders: string[];
  /** The tracked files that it changed. */
  modified: Stamps;
  /** The files that came from the user's checkout. */
  included: string[];
  /** What it made may depend on the project's code, and not only on its list of dependencies. */
  builds?: boolean;
}

/** A command that does no more than install what the project's lists of dependencies name. */
const INSTALLS =
  /^\(?(cd [^;&|]+|python3? -m venv \S+|(npm|pnpm|yarn|bun|bundle|composer|poetry|pdm|pipenv|uv|cargo|go) (ci|install|sync|fetch|mod download)( --?[\w=-]+)*|(\S*\/)?(python3? -m )?pip3? install( -[re] \S+| --?[\w=-]+)+)\)?$/;
/** What installing leaves outside the folders of packages. */
const METADATA = /(^|\/)([^/]+\.egg-info|\.husky|\.yarn|\.bundle|vendor)\/|(^|\/)\.pnp\.[^/]+$/;

/** GitHub's limit. */
const MAX_FILE_BYTES = 100 * 2 ** 20;

const NOTHING: Inventory = { untracked: [], folders: [], modified: [], included: [] };

/** Beside the worktree, where no command can reach it. */
function fileOf({ path }: TaskWorktree): string {
  return `${path}..inventory`;
}

function read(worktree: TaskWorktree): Inventory {
  return readJson<Inventory>(fileOf(worktree)) ?? NOTHING;
}

export function removeInventory(worktree: TaskWorktree): void {
  rmSync(fileOf(worktree), { force: true });
}

/** Not by ctime, which changes whenever a package manager links the same file into another worktree. */
function stampOf({ path }: TaskWorktree, name: string): string {
  try {
    const found = lstatSync(pathOf(path, name));
    return found.isDirectory() ? "folder" : `${found.size} ${found.mtimeMs} ${found.mode}`;
  } catch {
    return "absent";
  }
}

async function stampsOf(worktree: TaskWorktree, names: readonly string[]): Promise<Stamps> {
  const stamps: Stamps = [];
  for (const name of names) {
    // The worker's heartbeats share this thread.
    if (stamps.push([name, stampOf(worktree, name)]) % 2000 === 0) await setImmediate();
  }
  return stamps;
}

async function list(worktree: TaskWorktree, ...flags: string[]): Promise<string[]> {
  return namesIn(await worktree.git(["ls-files", "-z", ...flags]));
}

export async function takeInventory(
  worktree: TaskWorktree,
  commit: string | undefined,
  included: string[],
  command: string | undefined,
): Promise<void> {
  const untracked = await list(worktree, "--others");
  const copies = new Set(included);
  const isInPackages = inFolder((folder) => isPackageFolder(worktree.path, folder));
  const isOutput = (name: string): boolean => !copies.has(name) && !METADATA.test(name) && !isInPackages(name);
  const inventory: Inventory = {
    commit,
    builds: command?.split("&&").some((part) => !INSTALLS.test(part.trim())) || untracked.some(isOutput),
    untracked: await stampsOf(worktree, untracked),
    folders: (await list(worktree, "--others", "--directory")).filter((name) => name.endsWith("/")),
    modified: await stampsOf(worktree, await list(worktree, "--modified")),
    included,
  };
  writePrivate(fileOf(worktree), JSON.stringify(inventory));
}

/** Tells whether a file is in a folder that passes the test, which is made once for each folder. */
function inFolder(passes: (folder: string) => boolean): (name: string) => boolean {
  const known = new Map<string, boolean>();
  return (name) =>
    foldersOf(name).some((folder) => {
      if (!known.has(folder)) known.set(folder, passes(folder.slice(0, -1)));
      return known.get(folder);
    });
}

/** A secret, what a merge tool left, a file too large for a host to take, or a link that will dangle with the worktree gone. */
function isUnfit({ path }: TaskWorktree, name: string): boolean {
  if (isSecret(join(path, decodeName(name))) || /\.(orig|rej)$/.test(name)) return true;
  const found = lstatSync(pathOf(path, name), { throwIfNoEntry: false });
  if (found?.isSymbolicLink()) return readlinkSync(pathOf(path, name), "utf8").startsWith(path);
  return (found?.size ?? 0) > MAX_FILE_BYTES;
}

/** The tree of the agent's work: all but what git ignores, what set-up wrote, installed packages, caches and unfit new files. */
export function treeOfWork(worktree: TaskWorktree, from: string): Promise<string> {
  const { untracked, modified, included } = read(worktree);
  const stamps = new Map(untracked);
  const copies = new Set(included);
  const isByproduct = inFolder((folder) => isByproductFolder(worktree.path, folder));
  const untouched = modified.flatMap(([name, stamp]) => (stampOf(worktree, name) === stamp ? name : []));
  return worktree.writeTree(
    from,
    untouched,
    (name) =>
      copies.has(name) || isByproduct(name) || stamps.get(name) === stampOf(worktree, name) || isUnfit(worktree, name),
  );
}

/** Removes the untracked files that set-up did not make, and gives the outermost of them. */
export async function removeStrays(worktree: TaskWorktree): Promise<string[]> {
  const { untracked, folders } = read(worktree);
  const kept = new Set([...untracked.map(([name]) => name), ...folders]);
  const parents = new Set([...kept].flatMap(foldersOf));
  const erase = (name: string): Promise<void> => rm(pathOf(worktree.path, name), { recursive: true, force: true });
  const isKept = (name: string): boolean => kept.has(name) || parents.has(name);
  const outermost = (await list(worktree, "--others", "--directory")).filter((name) => !isKept(name));
  for (const name of outermost) await erase(name);
  if (kept.size > 0) for (const name of await list(worktree, "--others")) if (!kept.has(name)) await erase(name);
  return outermost.filter((name) => !isByproductFolder(worktree.path, name.replace(/\/$/, ""))).map(decodeName);
}

/**
 * Whether what set-up made has been changed since, or was made for other dependencies than those of `commit`. For the
 * gate, what it built must also be from that very commit.
 */
export async function isSetupStale(worktree: TaskWorktree, commit: string, isForGate: boolean): Promise<boolean> {
  if (!existsSync(fileOf(worktree))) return false;
  const inventory = read(worktree);
  if (!inventory.commit || (isForGate && inventory.builds && inventory.commit !== commit)) return true;
  if ((await worktree.changedBetween(inventory.commit, commit)).some(isDependencyFile)) return true;
  const now = await stampsOf(
    worktree,
    inventory.untracked.map(([name]) => name),
  );
  return now.some(([, stamp], index) => stamp !== inventory.untracked[index]?.[1]);
}

/** Whether set-up builds into tracked files, which a checkout takes back. */
export function buildsInPlace(worktree: TaskWorktree): boolean {
  const { builds = false, modified } = read(worktree);
  return builds && modified.length > 0;
}

/** Leaves the commit's files, those that come from the user's checkout, and no others. */
export async function wipeForSetup(worktree: TaskWorktree, commit: string): Promise<void> {
  await worktree.git(["clean", "-ffdxq"]);
  await worktree.checkOut(commit);
  await copyIncluded(worktree.repository, worktree.path, worktree.env);
}
