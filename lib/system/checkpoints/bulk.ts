// Storing many files at once, which git does faster.
// The first pack is copied from the repository's objects, since a link would not survive a command that overwrites
// them. The user's index describes files as filters left them, so each file is still hashed once.
import { existsSync, linkSync, renameSync, statSync } from "node:fs";
import type { Variables } from "#engine";
import { findCheckoutTop, line, nameList, namesIn } from "../git.js";
import { childrenOf } from "./names.js";
import type { GitDirectory } from "./objects.js";

export interface Stored {
  tree: string;
  /** Identifies the index that holds these files, for `dirtyFiles`. */
  index: string;
}

/** Begins from the last index, so that only changed files are read. Those in `reread` are, whatever it says of them. */
export async function storeAll(
  directory: GitDirectory,
  root: string,
  files: string[],
  reread: string[],
): Promise<Stored> {
  const store = (lender?: string): Promise<Stored> =>
    directory.withIndex(async (index) => {
      const last = directory.path("index");
      // Quoted, because a colon would separate two folders.
      const lent = lender && { GIT_ALTERNATE_OBJECT_DIRECTORIES: `"${lender.replace(/["\\]/g, "\\$&")}"` };
      const inRoot = { ...index, ...lent, GIT_INDEX_VERSION: "4", GIT_WORK_TREE: root };
      if (existsSync(last)) {
        // A link keeps the time that git compares with files' own. Git replaces an index, and never writes into one.
        linkSync(last, index.GIT_INDEX_FILE);
        const trusted = new Set(files);
        for (const name of reread) trusted.delete(name);
        const gone = namesIn(await directory.git(["ls-files", "-z"], inRoot)).filter((name) => !trusted.has(name));
        if (gone.length > 0)
          await directory.git(["update-index", "--force-remove", "-z", "--stdin"], inRoot, nameList(gone));
      }
      const tree = await addFiles(directory, inRoot, files);
      if (lent) {
        const pack = ["pack-objects", "--revs", "--quiet", "--delta-base-offset", directory.path("objects/pack/pack")];
        await directory.git(pack, lent, Buffer.from(`${tree}\n`));
        await directory.git(["prune-packed", "--quiet"]);
      }
      const stored = { tree, index: identityOf(index.GIT_INDEX_FILE) };
      renameSync(index.GIT_INDEX_FILE, last);
      return stored;
    });
  const lender = await lenderFor(directory, root);
  // The user's objects may be damaged, or be pruned meanwhile.
  return lender ? store(lender).catch(() => store()) : store();
}

/** A tree of some of a root's files, which leaves the last index for the next that needs all. */
export function storeSome(directory: GitDirectory, root: string, files: string[]): Promise<string> {
  return directory.withIndex((index) => addFiles(directory, { ...index, GIT_WORK_TREE: root }, files));
}

/** The files whose size, inode or times are not as in that index. Undefined if another process has replaced it. */
export async function dirtyFiles(
  directory: GitDirectory,
  root: string,
  index: string,
): Promise<Set<string> | undefined> {
  const names = await directory.git(["diff-files", "--name-only", "-z"], { GIT_WORK_TREE: root }).catch(() => {});
  return names && identityOf(directory.path("index")) === index ? new Set(namesIn(names)) : undefined;
}

async function addFiles(directory: GitDirectory, inRoot: Variables, files: string[]): Promise<string> {
  await directory.git(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], inRoot, nameList(files));
  return line(await directory.git(["write-tree"], inRoot));
}

/**
 * The user's objects, for a first snapshot to copy its pack from, already compressed. Each file is still hashed, since
 * the user's index describes it as filters left it. A link to their packs would let a command overwrite both at once.
 */
async function lenderFor(directory: GitDirectory, root: string): Promise<string | undefined> {
  if (childrenOf(directory.folder, "objects/pack").some(({ name }) => name.endsWith(".idx")) || !findCheckoutTop(root))
    return undefined;
  const ask = ["rev-parse", "--path-format=absolute", "--git-path", "objects"];
  return directory.userGit(root, ask).then(line, () => undefined);
}

function identityOf(path: string): string {
  const found = statSync(path, { throwIfNoEntry: false });
  return `${found?.ino} ${found?.size} ${found?.mtimeMs}`;
}
