import { existsSync, type Stats } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { OutlastError } from "#engine";
import { decodeName, pathOf } from "../git.js";
import { canAccess } from "../programs.js";
import { isSecret } from "../secret-paths.js";
import { childrenOf, foldersOf, isFolderStat, type Stat, statIn } from "./names.js";
import { coveredBy, type FileStamp, type SnapshotNotes } from "./notes.js";
import { matchesStamp, stampUncopied } from "./uncopied.js";

const MAX_FILE_BYTES = 20_000_000;
const MAX_FILES = 100_000;
const MAX_TOTAL_BYTES = 2_000_000_000;

export const TOO_LARGE = "it holds over 100,000 files or 2 GB that git does not ignore";

export interface SnapshotScope {
  /** Files to copy even if git ignores them. */
  pinned?: string[];
  /** Copies only the pinned files, for a root that is too large. */
  partial?: boolean;
  /** When the command that this follows ended, if others have had time to write since. */
  ended?: number;
}

export type GitNames = Record<"visible" | "ignored", string[]>;

interface ListingOptions extends SnapshotScope {
  /** The names in a repository or plain folder. A repository inside it is one name. */
  names(folder: string): Promise<GitNames>;
  hides(path: string): boolean;
  /** The stamps from before the call that this follows. */
  earlier?: FileStamp[];
}

/** Decides which files of a root a snapshot holds, and notes what it can of the rest. */
export async function listRoot(
  root: string,
  options: ListingOptions,
): Promise<{ files: string[]; notes: SnapshotNotes }> {
  const { names, partial, ended = Infinity, earlier = [] } = options;
  const hides = (name: string): boolean => options.hides(`${root}/${decodeName(name.replace(/\/$/, ""))}`);
  const later = new Set<string>();
  const plainStat = statIn(root);
  const stat: Stat = (name) => {
    const found = plainStat(name);
    // No program can set ctime back, unlike mtime.
    if (typeof found !== "string" && found.ctimeMs > ended) later.add(name);
    return found;
  };

  const files: string[] = [];
  const notes: SnapshotNotes = { left_out: partial ? [""] : [], permissions: [] };
  const toStamp: string[] = [];
  let bytes = 0;
  const copy = (name: string, found: Stats): void => {
    files.push(name);
    const bits = found.mode & 0o777;
    if (found.isFile() && bits !== 0o644 && bits !== 0o755) notes.permissions.push([name, bits]);
    bytes += found.size;
  };
  const leaveOut = (name: string): void => {
    notes.left_out.push(name);
    // A hidden file that is not a secret is Outlast's own, and changes all the time.
    if (!hides(name) || isSecret(`${root}/${decodeName(name)}`)) toStamp.push(name);
  };

  const repositories = partial ? [] : [""];
  for (const prefix of repositories) {
    const { visible, ignored } = await names(`${root}/${decodeName(prefix)}`);
    // Git also names a folder that merely holds nothing but ignored files. A new file there would count.
    const parents = new Set(ignored.flatMap(foldersOf));
    for (const name of ignored) if (!parents.has(name)) leaveOut(prefix + name);

    for (const [index, listed] of [...new Set(visible)].entries()) {
      // The worker's heartbeats share this thread.
      if (index % 1000 === 999) await setImmediate();
      const name = prefix + listed.replace(/\/$/, "");
      const found = stat(name);
      if (found === "absent") continue;
      if (found === "closed" || hides(name)) {
        leaveOut(name);
        notes.left_out.push(`${name}/`);
      } else if (found.isDirectory()) {
        if (existsSync(`${root}/${decodeName(name)}/.git`)) repositories.push(`${name}/`);
      } else if (canCopy(root, name, found)) copy(name, found);
      else leaveOut(name);
      if (files.length > MAX_FILES || bytes > MAX_TOTAL_BYTES) throw new OutlastError(TOO_LARGE);
    }
  }

  const pinned = new Set<string>();
  for (const name of new Set(options.pinned?.filter(coveredBy(notes.left_out)))) {
    const found = stat(name);
    if (found === "closed" || hides(name) || (found !== "absent" && !canCopy(root, name, found))) continue;
    pinned.add(name);
    if (found !== "absent") copy(name, found);
  }
  notes.pinned = [...pinned].sort();

  const inner = partial ? { folders: [], gits: [] } : await foldersIn(root, new Set(notes.left_out), hides);
  notes.folders = [...new Set([...inner.folders, ...notes.pinned.flatMap(foldersOf)])].flatMap((name) => {
    const found = stat(name);
    return isFolderStat(found) ? [[name, found.mode & 0o7777]] : [];
  });
  notes.marks = stampUncopied([...toStamp, ...inner.gits], { root, stat, hides, isCopied: (name) => pinned.has(name) });

  const current = new Set(notes.marks.map(String));
  const lost = earlier.filter((mark) => !current.has(String(mark)) && !matchesStamp(mark, stat) && !later.has(mark[0]));
  if (lost.length > 0) notes.lost = lost;
  if (later.size > 0) notes.later = [...later];
  return { files, notes };
}

/** Git lists neither empty folders nor its own. */
async function foldersIn(
  root: string,
  leftOut: Set<string>,
  hides: (name: string) => boolean,
): Promise<{ folders: string[]; gits: string[] }> {
  const folders = [""];
  const gits: string[] = [];
  for (const [index, folder] of folders.entries()) {
    if (index % 200 === 199) await setImmediate();
    for (const child of childrenOf(root, folder)) {
      if (!child.isDirectory()) continue;
      const name = `${folder}${child.name}/`;
      if (child.name === ".git") gits.push(name);
      else if (!leftOut.has(name) && !hides(name)) folders.push(name);
    }
  }
  return { folders: folders.slice(1), gits };
}

export function canCopy(root: string, name: string, found: Stats): boolean {
  if (!found.isFile() || found.size > MAX_FILE_BYTES) return found.isSymbolicLink();
  return canAccess(pathOf(root, name));
}
