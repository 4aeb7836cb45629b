import type { Stats } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { OutlastError } from "#engine";
import { decodeName, pathOf } from "../git.js";
import { canAccess } from "../programs.js";
import { isSecret } from "../secret-paths.js";
import { COARSE_TICK_MS, statKey } from "../stat-key.js";
import { foldersOf, isFolderStat, type Stat, statIn } from "./names.js";
import { coveredBy, type FileStamp, type SnapshotNotes } from "./notes.js";
import { matchesStamp, stampUncopied } from "./uncopied.js";
import { type Item, newItem, TOO_LARGE, type Walked } from "./walk.js";

/** No checkpoint holds a larger file. */
export const MAX_FILE_BYTES = 20_000_000;
const MAX_TOTAL_BYTES = 2_000_000_000;

export interface SnapshotScope {
  /** Files to copy even if git ignores them. */
  pinned?: string[];
  /** Copies only the pinned files, for a root that is too large. */
  partial?: boolean;
  /** When the command that this follows ended, if others have had time to write since. */
  ended?: number;
}

interface ListingOptions extends SnapshotScope {
  hides(path: string): boolean;
  /** The stamps from before the call that this follows. */
  earlier?: FileStamp[];
  /** Counts the scans of these items. */
  scan: number;
  /** The pinned files of earlier scans. */
  pins: Map<string, Item>;
  /** If git has compared its index with the disk, the files that differ. */
  dirty?: Set<string>;
}

export interface Listing {
  files: Item[];
  /** Those of `files` that the scan before did not hold, or that may have changed since. */
  changed: Item[];
  notes: SnapshotNotes;
  /** How many of `files` the scan before held, and how many the stored index lacks. */
  retained: number;
  unindexed: number;
}

/** Decides which files of a root a snapshot holds, and notes what it can of the rest. */
export async function listRoot(root: string, walked: Walked, options: ListingOptions): Promise<Listing> {
  const { partial, ended = Infinity, earlier = [], scan, pins, dirty } = options;
  const hides = (name: string): boolean => options.hides(`${root}/${decodeName(name.replace(/\/$/, ""))}`);
  const isHidden = (item: Item): boolean => (item.hidden ??= hides(item.name));
  const later = new Set<string>();
  const plainStat = statIn(root);
  const stat: Stat = (name) => {
    const found = plainStat(name);
    // No program can set ctime back, unlike mtime.
    if (typeof found !== "string" && found.ctimeMs > ended) later.add(name);
    return found;
  };

  const files: Item[] = [];
  const changed: Item[] = [];
  const notes: SnapshotNotes = { left_out: [...(partial ? [""] : []), ...walked.closed], permissions: [] };
  const toStamp: string[] = [];
  const counts = { retained: 0, unindexed: 0 };
  let bytes = 0;
  const hold = (item: Item): void => {
    files.push(item);
    if (item.scan === scan - 1) counts.retained++;
    if (!item.indexed) counts.unindexed++;
    item.scan = scan;
    if (item.unusualBits !== undefined) notes.permissions.push([item.name, item.unusualBits]);
    bytes += item.size;
  };
  /** False for a file that cannot be copied. */
  const copy = (item: Item, found: Stats, since: number): boolean => {
    const key = statKey(found, since);
    if (item.scan === scan - 1 && key !== undefined && key === item.key)
      item.settled = since - found.ctimeMs > COARSE_TICK_MS;
    else if (canCopy(root, item.name, found)) {
      item.key = key;
      item.size = found.size;
      item.unusualBits = unusualBits(found);
      item.indexed = item.settled = false;
      changed.push(item);
    } else return false;
    hold(item);
    return true;
  };
  const leaveOut = (name: string): void => {
    notes.left_out.push(name);
    // A hidden file that is not a secret is Outlast's own, and changes all the time.
    if (!hides(name) || isSecret(`${root}/${decodeName(name)}`)) toStamp.push(name);
  };

  for (const name of walked.ignored) leaveOut(name);
  let looked = 0;
  for (const item of walked.files) {
    const { name } = item;
    if (dirty && item.indexed && item.settled && item.scan === scan - 1 && (dirty.size === 0 || !dirty.has(name))) {
      hold(item);
      continue;
    }
    // The worker's heartbeats share this thread.
    if (++looked % 1000 === 0) await setImmediate();
    const since = Date.now();
    const found = stat(name);
    if (found === "absent") continue;
    if (found === "closed" || isHidden(item)) {
      leaveOut(name);
      notes.left_out.push(`${name}/`);
    } else if (!copy(item, found, since)) leaveOut(name);
  }
  if (bytes > MAX_TOTAL_BYTES) throw new OutlastError(TOO_LARGE);

  const pinned = new Set<string>();
  for (const name of new Set(options.pinned?.filter(coveredBy(notes.left_out)))) {
    const item = pins.get(name) ?? newItem(name);
    pins.set(name, item);
    const since = Date.now();
    const found = stat(name);
    if (found !== "closed" && !isHidden(item) && (found === "absent" || copy(item, found, since))) pinned.add(name);
  }

  const folders = new Map<string, number>();
  for (const [item, found] of walked.folders) {
    if (found.ctimeMs > ended) later.add(item.name);
    if (!isHidden(item)) folders.set(item.name, found.mode & 0o7777);
  }
  for (const name of new Set([...pinned].flatMap(foldersOf))) {
    const found = stat(name);
    if (isFolderStat(found)) folders.set(name, found.mode & 0o7777);
  }
  notes.folders = [...folders];
  // Nothing is known of what a closed folder holds, but its own permissions may be.
  notes.pinned = [...pinned, ...walked.closed.filter((name) => folders.has(name))].sort();
  const gits = walked.gits.filter((name) => !hides(name));
  notes.marks = stampUncopied([...toStamp, ...gits], { root, stat, hides, isCopied: (name) => pinned.has(name) });

  const current = new Set(notes.marks.map(String));
  const lost = earlier.filter((mark) => !current.has(String(mark)) && !matchesStamp(mark, stat) && !later.has(mark[0]));
  if (lost.length > 0) notes.lost = lost;
  if (later.size > 0) notes.later = [...later];
  return { files, changed, notes, ...counts };
}

/** A file's permissions, unless git's own modes can say them. */
export function unusualBits(found: Stats): number | undefined {
  const bits = found.mode & 0o777;
  return found.isFile() && bits !== 0o644 && bits !== 0o755 ? bits : undefined;
}

export function canCopy(root: string, name: string, found: Stats): boolean {
  // Git's index refuses a link of this name.
  if (found.isSymbolicLink()) return !/(^|\/)\.gitmodules$/i.test(name);
  return found.isFile() && found.size <= MAX_FILE_BYTES && canAccess(pathOf(root, name));
}
