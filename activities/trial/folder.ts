// A trial's folder holds the agent's root, later the tests, and the id of the trial that it was made for. A fork takes
// the path of the trial that it goes on from, so that its model reads the very same prompt.
import { existsSync, realpathSync, renameSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { hasEnded, OutlastError, type Run } from "#engine";
import { hashOf } from "../../lib/store/blobs.js";
import type { Store } from "../../lib/store/store.js";
import { type ArchiveEntry, writeFolder } from "../../lib/system/folder-archive.js";
import { type Home, privateFolder, readText, unstoredId } from "../../lib/system/home.js";
import { stagingFolder } from "../../lib/system/leftovers.js";

const ROOT = "app";
const OWNER = "owner";

/** The root for the trial that a sweep gives this name. */
export function trialRoot(home: Home, sweep: Run, name: string): string {
  const trials = realpathSync.native(privateFolder(home.data, "trials"));
  return join(trials, hashOf(`${sweep.created_at} ${sweep.id}/${name}`).slice(0, 12), ROOT);
}

function folderOf({ spec }: Run): string {
  return dirname(String(spec.roots[0]));
}

function isOwnedBy(run: Run): boolean {
  return readText(join(folderOf(run), OWNER)) === run.id;
}

/** It appears whole or not at all, and an overlapping attempt never replaces one that an agent may have begun in. */
export async function makeFolder(store: Store, run: Run, files: string): Promise<void> {
  if (isOwnedBy(run)) return;
  const staged = stagingPath(store.home);
  try {
    await writeFolder(join(staged, ROOT), await entriesOf(store, files));
    await writeFile(join(staged, OWNER), run.id);
    if (hasEnded(await store.runs.get(run.id)) || isOwnedBy(run)) return;
    const discarded = discard(store.home, folderOf(run));
    renameSync(staged, folderOf(run));
    await discarded;
  } finally {
    await remove(staged);
  }
}

/** Puts the tests beside the root, where no command of the agent's can see them. */
export async function addTests(store: Store, run: Run, tests: string): Promise<string> {
  if (!isOwnedBy(run)) throw new OutlastError(`The folder ${folderOf(run)} has been removed.`);
  const [staged, path] = [stagingPath(store.home), join(folderOf(run), "tests")];
  await writeFolder(staged, await entriesOf(store, tests));
  const discarded = discard(store.home, path);
  renameSync(staged, path);
  await discarded;
  return path;
}

export async function removeFolder({ home }: Store, run: Run): Promise<void> {
  if (isOwnedBy(run)) await discard(home, folderOf(run));
}

async function entriesOf({ blobs }: Store, blob: string): Promise<ArchiveEntry[]> {
  return JSON.parse(String(await blobs.get(blob)));
}

function stagingPath(home: Home): string {
  return join(privateFolder(stagingFolder(home)), unstoredId());
}

/** The path is free as soon as this returns, before its promise settles. */
function discard(home: Home, path: string): Promise<void> | undefined {
  if (!existsSync(path)) return undefined;
  const moved = stagingPath(home);
  renameSync(path, moved);
  return remove(moved);
}

/** What is left in the staging folder is for `outlast gc`. */
function remove(staged: string): Promise<void> {
  return rm(staged, { recursive: true, force: true }).catch(() => undefined);
}
