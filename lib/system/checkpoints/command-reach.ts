// Nothing records who wrote a file, but a sandboxed command's folder says where and when it could not have.

import { statfsSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { isWithin } from "#engine";
import { readJson, readText } from "../home.js";
import { tickOf } from "../stat-key.js";
import { commandEndTime } from "./command-end.js";
import { look } from "./names.js";

/** In a command's folder: its `Reach`, if it was sandboxed. */
export const REACH = "reach.json";

/** In a command's folder: a line `FROM TO` for each time that it slept. An open last line ends at the file's own time. */
export const IDLE = "idle";

export interface Reach {
  began: number;
  writable: string[];
  /** Exceptions within `writable`. The innermost of the two decides. */
  closed: string[];
}

/** The folders of the commands that have run since a checkpoint, and its time. */
export interface Writers {
  folders: string[];
  since: number;
}

/** Linux's numbers for ext4, XFS, Btrfs, ZFS, F2FS, overlayfs and tmpfs. */
const LOCAL_DISKS = [0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0xf2f52010, 0x794c7630, 0x01021994];

/** Of the paths in `root` that have changed, those whose last change cannot have been one of these commands'. */
export function changedByOthers({ folders, since }: Writers, root: string, paths: string[]): Set<string> {
  const reaches = paths.length > 0 ? folders.flatMap((folder) => readJson<Reach>(join(folder, REACH)) ?? []) : [];
  if (reaches.length < folders.length) return new Set();
  const spans = folders.map((folder) => (hasOwnClock(root, folder) ? idleSpans(folder) : []));
  const slept = (from: number, to: number): boolean =>
    spans.every((idle) => idle.some(([start, end]) => start < from && to <= end - tickOf(to)));
  const isDatedInSleep = (path: string): boolean => {
    const found = look(path);
    const time = typeof found === "string" ? 0 : found.isDirectory() ? found.birthtimeMs : found.ctimeMs;
    return time > since && slept(time, time);
  };
  const theirs = new Set(
    paths.filter((path) => reaches.every((reach) => isClosed(reach, path)) || isDatedInSleep(path)),
  );
  // What was removed or moved has no time of its own. It is all or none of these, so that no move is split in two.
  const isAllTheirs = paths.every((path) => {
    const time = theirs.has(path) ? undefined : lastChange(root, path);
    return time === undefined || slept(Math.min(since, time), time);
  });
  return isAllTheirs ? new Set(paths) : theirs;
}

/** Of a path, or of any folder above it in the root. */
function lastChange(root: string, path: string): number {
  const found = look(path);
  const own = typeof found === "string" ? 0 : found.ctimeMs;
  return path.length > root.length ? Math.max(own, lastChange(root, dirname(path))) : own;
}

function isClosed({ began, writable, closed }: Reach, path: string): boolean {
  const innermost = (folders: string[]): string =>
    folders.reduce((best, folder) => (folder.length > best.length && isWithin(folder, path) ? folder : best), "");
  const open = innermost(writable);
  if (!open) return true;
  const shut = innermost(closed);
  if (shut.length <= open.length || look(path) === "absent") return false;
  // The command could still move a folder above it, and make another of that name.
  for (let above = dirname(shut); above.length > open.length; above = dirname(above)) {
    const found = look(above);
    const made = typeof found === "string" ? began : found.birthtimeMs || found.ctimeMs;
    if (made >= began - tickOf(made)) return false;
  }
  return true;
}

/** A file server whose clock is ahead would date a command's own writes after its end. */
function hasOwnClock(root: string, folder: string): boolean {
  try {
    if (process.platform === "linux") return LOCAL_DISKS.includes(statfsSync(root).type);
    return statSync(root).dev === statSync(folder).dev;
  } catch {
    return false;
  }
}

function idleSpans(folder: string): Array<[start: number, end: number]> {
  // The time first, so that a span which has been closed meanwhile is not drawn out.
  const lastLook = statSync(join(folder, IDLE), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const lines = [...(readText(join(folder, IDLE)) ?? "").matchAll(/^(\d+)(?: (\d+))?$/gm)];
  const spans = lines.map(([, start, end]): [number, number] => [Number(start), Number(end ?? lastLook)]);
  const ended = commandEndTime(folder);
  return ended === undefined ? spans : [...spans, [ended, Infinity]];
}
