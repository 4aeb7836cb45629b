// Finds a checkout's git directories. A worktree has one of its own, inside the repository's common one.
import { join, resolve } from "node:path";
import { type Git, line } from "./git.js";
import { readText } from "./home.js";
import { readSmallFile } from "./user-file.js";

export async function commonGitDir(git: Git, folder: string): Promise<string> {
  return line(await git(folder, ["rev-parse", "--path-format=absolute", "--git-common-dir"]));
}

export async function ownGitDir(git: Git, folder: string): Promise<string> {
  return line(await git(folder, ["rev-parse", "--absolute-git-dir"]));
}

/** The directory that a worktree's or a submodule's `.git` file names. Git is not started. */
export function linkedGitDir(top: string): string | undefined {
  const named = /^gitdir: (.+)/.exec(readSmallFile(join(top, ".git")) ?? "")?.[1];
  return named && resolve(top, named);
}

/** As `ownGitDir`, for the top of a checkout and without starting git. */
export function gitDirAt(top: string): string {
  return linkedGitDir(top) ?? join(top, ".git");
}

/** The `.git` file that a worktree's own git directory names in turn. */
export function linkedDotGit(own: string): string {
  return resolve(own, readText(join(own, "gitdir"))?.trim() ?? "");
}
