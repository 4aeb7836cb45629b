// Nothing records who wrote a file, but a sandboxed command's folder says where and when it could not have.

import { statSync } from "node:fs";
import { dirname, join } from "node:path";
import { isWithin } from "#engine";
import { readJson, readText } from "../home.js";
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

/** Files are stamped by a clock that lags by up to this much. */
const TICK_MS = 10;

/** Of the paths in `root` that have changed, those whose last change cannot have been one of these commands'. */
export function changedByOthers({ folders, since }: Writers, root: string, paths: string[]): Set<string> {
  const reaches = paths.length > 0 ? folders.flatMap((folder) => readJson<Reach>(join(folder, REACH)) ?? []) : [];
  if (reaches.length < folders.length) return new Set();
  const spans = folders.map(idleSpans);
  const slept = (from: number, to: number): boolean =>
    spans.every((idle) => idle.some(([start, end]) => start < from && to <= end - TICK_MS));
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
    if (typeof found === "string" || (found.birthtimeMs || found.ctimeMs) >= began - TICK_MS) return false;
  }
  return true;
}

function idleSpans(folder: string): Array<[start: number, end: number]> {
  // The time first, so that a span which has been closed meanwhile is not drawn out.
  const lastLook = statSync(join(folder, IDLE), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const lines = [...(readText(join(folder, IDLE)) ?? "").matchAll(/^(\d+)(?: (\d+))?$/gm)];
  const spans = lines.map(([, start, end]): [number, number] => [Number(start), Number(end ?? lastLook)]);
  const ended = commandEndTime(folder);
  return ended === undefined ? spans : [...spans, [ended, Infinity]];
}
