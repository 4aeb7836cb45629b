import { foldersOf } from "./names.js";

/** Detects a change to a file that was not copied. Stored as a "mark". A folder's has a final slash, and zeros. */
export type FileStamp = [name: string, size: number, modified: number];

/** What a git tree cannot record. Older snapshots may lack the optional fields. */
export interface SnapshotNotes {
  /** Files, and folders with a final slash, that exist but were not copied. The empty name is the whole root. */
  left_out: string[];
  /** Only for files whose mode is neither 644 nor 755. */
  permissions: Array<[name: string, bits: number]>;
  /** Exceptions to `left_out`: each is in the tree, or did not exist. */
  pinned?: string[];
  /** Every folder that is not left out, each with a final slash. */
  folders?: Array<[name: string, bits: number]>;
  marks?: FileStamp[];
  /** In a snapshot after a call: the stamps of its baseline that no longer match. */
  lost?: FileStamp[];
  /** In a snapshot after a command: what others wrote, when the command had ended or where it could not. */
  later?: string[];
}

export const LINK = "120000";

/** A file at one moment. `mode` and `id` are git's. */
export interface Version {
  mode: string;
  id: string;
  permissions: number;
}

/** Null stands for what does not exist. A folder's state is its permissions. */
export interface StateChange<State = Version> {
  name: string;
  before: State | null;
  after: State | null;
}

export type SnapshotEntry = [name: string, version: Version | null];

/** How two snapshots of a root differ. */
export interface SnapshotDiff {
  files: StateChange[];
  folders: Array<StateChange<number>>;
  /** What was overwritten or deleted with no copy, as it was before. */
  lost: Loss[];
  /** What was written with no copy, as it was afterwards. */
  written: FileStamp[];
  /** Those of `written` that did not exist before. */
  made: string[];
  /** Those that did, as files that were copied. */
  outgrown: string[];
}

export interface Loss {
  mark: FileStamp;
  /** False for a file in a folder that was left out. */
  whole: boolean;
}

export const NO_DIFFERENCE: SnapshotDiff = { files: [], folders: [], lost: [], written: [], made: [], outgrown: [] };

export function versionsIn(notes: SnapshotNotes): (name: string, mode: string, id: string) => Version | null {
  const bits = new Map(notes.permissions);
  return (name, mode, id) =>
    mode === "000000" ? null : { mode, id, permissions: bits.get(name) ?? Number.parseInt(mode, 8) & 0o777 };
}

/** Whether a name is one of these, or lies in one of them that is a folder. */
export function coveredBy(names: Iterable<string>): (name: string) => boolean {
  const set = new Set(names);
  return (name) => set.has("") || set.has(name) || foldersOf(name).some((folder) => set.has(folder));
}

/**
 * `differing` are the files that the trees disagree on. One that either side left out is no change: it may only have
 * become ignored, or stopped being so.
 */
export function differenceOf(old: SnapshotNotes, now: SnapshotNotes, differing: StateChange[]): SnapshotDiff {
  const [wasKnown, isKnown] = [knownIn(old), knownIn(now)];
  const later = new Set(now.later);
  const counts = ({ name }: { name: string }): boolean => wasKnown(name) && isKnown(name) && !later.has(name);
  const files = differing.filter(counts);

  const withFolders = (side: "before" | "after"): Set<string> =>
    new Set(differing.flatMap((change) => (change[side] ? [...foldersOf(change.name), change.name] : [])));
  const [wasCopied, isCopied] = [withFolders("before"), withFolders("after")];
  const earlier = new Map(old.marks?.map((mark) => [mark[0], String(mark)]));
  const written = (old.marks ? (now.marks ?? []) : []).filter(
    (mark) => earlier.get(mark[0]) !== String(mark) && !later.has(mark[0]),
  );
  const unmarked = written.map(([name]) => name).filter((name) => !earlier.has(name));

  // With no stamps to compare, only a name that has vanished is known to be lost.
  const remaining = new Set(now.left_out.flatMap((name) => [...foldersOf(name), name]));
  const hasVanished = (name: string): boolean => isKnown(name) && !remaining.has(name) && !isCopied.has(name);
  const lost = old.marks ? (now.lost ?? []) : old.left_out.filter(hasVanished).map((name): FileStamp => [name, 0, 0]);
  const leftOut = new Set(old.left_out);
  return {
    files,
    folders: folderChanges(old, now, files).filter(counts),
    lost: lost
      .filter(([name]) => !(name.endsWith("/") && leftOut.has(name.slice(0, -1))))
      .map((mark) => ({ mark, whole: !foldersOf(mark[0]).some((folder) => leftOut.has(folder)) })),
    written,
    made: unmarked.filter((name) => !wasCopied.has(name)),
    outgrown: unmarked.filter((name) => wasCopied.has(name)),
  };
}

function knownIn({ left_out, pinned = [] }: SnapshotNotes): (name: string) => boolean {
  const isLeftOut = coveredBy(left_out);
  const exceptions = new Set(pinned.flatMap((name) => [...foldersOf(name), name]));
  return (name) => exceptions.has(name) || !isLeftOut(name);
}

function folderChanges(old: SnapshotNotes, now: SnapshotNotes, files: StateChange[]): Array<StateChange<number>> {
  // With no record of them, the folders above a new file are taken to be new. Only an empty one is ever removed.
  if (!old.folders || !now.folders)
    return files.flatMap(({ name, before }) =>
      before ? [] : foldersOf(name).map((folder) => ({ name: folder, before: null, after: 0o755 })),
    );
  if (old.folders === now.folders) return [];
  const [was, is] = [new Map(old.folders), new Map(now.folders)];
  return [...new Set([...was.keys(), ...is.keys()])]
    .map((name) => ({ name, before: was.get(name) ?? null, after: is.get(name) ?? null }))
    .filter(({ before, after }) => before !== after);
}
