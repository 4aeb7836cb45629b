import { createHash } from "node:crypto";
import { lstatSync, readFileSync } from "node:fs";
import { codeOf } from "#engine";
import { blobId, decodeName, namesIn, pathOf } from "../../system/git.js";
import { languageOf, MAX_SOURCE_BYTES } from "../extract/facts.js";
import type { Repository } from "./repository.js";

export interface FileEntry {
  path: string;
  /** `language:oid`, or else the one word that says why the file is not read. */
  key: string;
  /** Held if they were read to work out the key, since the file may change again before it is parsed. */
  bytes?: Buffer;
  size: number;
}

/** For each file of a worktree, what `lstat` said when it was last hashed, and its key. */
export type Stats = Record<string, [stamp: string, key: string]>;

/** A file this new could change again with no change to its timestamps. */
const SETTLED_MS = 2000;

export function oidOf({ key }: Pick<FileEntry, "key">): string | undefined {
  return key.split(":")[1];
}

export function treeFingerprint(entries: readonly FileEntry[]): string {
  const lines = entries.map(({ path, key }) => `${path}\0${key}`).sort();
  return createHash("sha1").update(lines.join("\0")).digest("hex");
}

export async function listCommit(repository: Repository, commit: string | undefined): Promise<FileEntry[]> {
  const rows = commit ? namesIn(await repository.git(["ls-tree", "-r", "-l", "-z", commit])) : [];
  return rows.flatMap((row) => {
    const tab = row.indexOf("\t");
    const [mode, , oid, bytes] = row.slice(0, tab).split(/ +/);
    const path = decodeName(row.slice(tab + 1));
    const size = Number(bytes) || 0;
    const language = languageOf(path);
    if (mode === "160000") return { path, key: "submodule", size };
    if (!language) return [];
    return { path, key: mode === "120000" ? "link" : size > MAX_SOURCE_BYTES ? "huge" : `${language}:${oid}`, size };
  });
}

/** Hashes the files itself: `git status` would run the repository's filters, and trusts `assume-unchanged`. */
export async function listWorktree(
  repository: Repository,
  known: Stats,
): Promise<{ entries: FileEntry[]; stats: Stats }> {
  const settled = Date.now() - SETTLED_MS;
  const stats: Stats = {};

  const inspect = (name: string, path: string): FileEntry | undefined => {
    const location = pathOf(repository.root, name);
    const stat = lstatSync(location);
    const { size } = stat;
    if (stat.isSymbolicLink()) return { path, key: "link", size };
    if (!stat.isFile()) return undefined;
    if (size > MAX_SOURCE_BYTES) return { path, key: "huge", size };

    const stamp = `${size} ${stat.ino} ${stat.mtimeMs} ${stat.ctimeMs}`;
    let [knownStamp, key = ""] = known[path] ?? [];
    const bytes = knownStamp === stamp ? undefined : readFileSync(location);
    if (bytes) key = `${languageOf(path)}:${blobId(bytes, repository.objectFormat)}`;
    if (stat.ctimeMs < settled) stats[path] = [stamp, key];
    return { path, key, size, bytes };
  };

  // A file in conflict is listed once for each side.
  const entries = new Map<string, FileEntry>();
  for (const { name, submodule } of await repository.workingNames()) {
    if (!submodule && !languageOf(name)) continue;
    const path = decodeName(name);
    try {
      const entry = submodule ? { path, key: "submodule", size: 0 } : inspect(name, path);
      if (entry) entries.set(path, entry);
    } catch (error) {
      const gone = ["ENOENT", "ENOTDIR"].includes(codeOf(error) ?? "");
      if (!gone) entries.set(path, { path, key: "unreadable", size: 0 });
    }
  }
  return { entries: [...entries.values()], stats };
}
