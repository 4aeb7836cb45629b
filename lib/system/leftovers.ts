import { lstatSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { ancestorsOf } from "#engine";
import { hashOf } from "../store/blobs.js";
import { environmentPath } from "./handover.js";
import { fileNameOf, type Home, isFolder, namesInFolder, statePath } from "./home.js";
import { isPidAlive } from "./lock.js";

/** Anything newer may belong to a run that is still being stored. */
const SETTLED_MS = 60_000;
const UNSTORED = /~(\d+)~[0-9a-f]{8}/;

export function commandsFolder(home: Home, run: string): string {
  return join(statePath(home, "commands"), fileNameOf(run));
}

/** The temporary folder of a run's confined commands. */
export function scratchFolder(home: Home, run: string): string {
  return join(statePath(home, "scratch"), UNSTORED.test(run) ? run : hashOf(run).slice(0, 12));
}

/** Where a run's runners keep their copies of git directories. */
export function gitCopiesFolder(home: Home, run: string): string {
  return join(statePath(home, "git-copies"), fileNameOf(run));
}

/** For files that may be renamed into the data folder. */
export function stagingFolder(home: Home): string {
  return join(home.data, "staging");
}

/** What a run keeps in the state folder while it is open. */
export function runStatePaths(home: Home, run: string): string[] {
  return [commandsFolder(home, run), scratchFolder(home, run), gitCopiesFolder(home, run), environmentPath(home, run)];
}

/** What crashes have left: in the runs' folders whatever none of the `open` runs owns, and elsewhere half-written files. */
export function findLeftovers(home: Home, open: readonly string[], settledMs = SETTLED_MS): string[] {
  // A scan at its limit has ended, but its paused agents still need its checkout.
  const owned = new Set(
    open.flatMap((run) => [...runStatePaths(home, run), ...ancestorsOf(run).map((id) => scratchFolder(home, id))]),
  );
  const ofRuns = [...runStatePaths(home, "any").map(dirname), stagingFolder(home)].flatMap(pathsIn);
  const isSettled = (path: string): boolean => {
    const [, pid] = UNSTORED.exec(basename(path)) ?? [];
    if (pid) return !isPidAlive(Number(pid));
    return (lstatSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Infinity) < Date.now() - settledMs;
  };
  return [...ofRuns, ...stagedFiles(home)].filter((path) => !owned.has(path) && isSettled(path));
}

/** The temporary files of `writePrivate` in the folders that are never removed. */
function stagedFiles({ data, state, cache }: Home): string[] {
  const repos = pathsIn(join(data, "checkpoints")).flatMap((repo) => [repo, join(repo, "info")]);
  const folders = [data, state, cache, join(state, "guards"), ...repos];
  return folders.flatMap(pathsIn).filter((path) => UNSTORED.test(basename(path)));
}

function pathsIn(folder: string): string[] {
  return isFolder(folder) ? namesInFolder(folder).map((name) => join(folder, name)) : [];
}
