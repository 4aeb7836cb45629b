import { constants, lstatSync, mkdirSync, readlinkSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import type { Variables } from "#engine";
import { gitWith, nameList, namesIn, pathOf } from "./git.js";
import { readSmallFile } from "./user-file.js";

const LIST = ".worktreeinclude";

/**
 * Copies the ignored files that the checkout's `.worktreeinclude` lists, and gives their names in Latin-1. A file that the
 * worktree already has is left as it is.
 */
export async function copyIncluded(repository: string, worktree: string, env: Variables): Promise<string[]> {
  if (!readSmallFile(join(repository, LIST))) return [];
  const git = gitWith(env);
  const listed = namesIn(await git(repository, ["ls-files", "-z", "--others", "--ignored", `--exclude-from=${LIST}`]));
  // A nested repository is listed as a folder.
  const input = nameList(listed.filter((name) => !name.endsWith("/")).map((name) => `./${name}`));
  const ignored = namesIn(await git(repository, ["check-ignore", "-z", "--stdin"], { input, allow: 1 }));
  const tracked = new Set(namesIn(await git(worktree, ["ls-files", "-z"])));
  const copied: string[] = [];
  for (const name of ignored.map((path) => path.slice(2))) {
    if (tracked.has(name) || !makeParents(worktree, name)) continue;
    if (!lstatSync(pathOf(worktree, name), { throwIfNoEntry: false })) await copy(repository, worktree, name);
    copied.push(name);
  }
  return copied;
}

/** False if a link or a file is in the way. */
function makeParents(worktree: string, name: string): boolean {
  for (const { index } of name.matchAll(/\//g)) {
    const folder = pathOf(worktree, name.slice(0, index));
    const found = lstatSync(folder, { throwIfNoEntry: false });
    if (!found) mkdirSync(folder);
    else if (!found.isDirectory()) return false;
  }
  return true;
}

async function copy(repository: string, worktree: string, name: string): Promise<void> {
  const [source, target] = [pathOf(repository, name), pathOf(worktree, name)];
  if (lstatSync(source).isSymbolicLink()) return symlinkSync(readlinkSync(source, "buffer"), target);
  // Under another name first, so that a copy cut off by a crash is not taken for a whole one.
  const partial = pathOf(worktree, `${name}.outlast-part`);
  rmSync(partial, { force: true });
  await copyFile(source, partial, constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL);
  renameSync(partial, target);
}
