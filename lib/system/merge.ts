// Commits a worktree's files, and merges into a checkout. A merge is worked out apart from the checkout, which then only
// fast-forwards, so it is never left half merged.

import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { succeeds } from "#engine";
import { configVariables, decodeName, type Git, GitError, line, nameList, namesIn } from "./git.js";
import { ownGitDir } from "./git-dirs.js";
import { commitTree } from "./git-user.js";
import { type Home, privateFolder, unstoredId } from "./home.js";
import { stagingFolder } from "./leftovers.js";
import { isSecret } from "./secret-paths.js";
import { unfinishedOperation } from "./worktrees.js";

export type MergeResult =
  | { outcome: "fast_forward" | "merge_commit" | "up_to_date"; commit: string }
  | { outcome: "conflict" | "local_changes"; paths: string[] };

/** Undefined if HEAD is detached. */
export async function currentBranch(git: Git, checkout: string): Promise<string | undefined> {
  const ref = line(await git(checkout, ["symbolic-ref", "--quiet", "HEAD"], { allow: 1 }));
  return ref.replace(/^refs\/heads\//, "") || undefined;
}

/** What is unfinished in a checkout, such as "a rebase". */
export async function unfinishedIn(git: Git, checkout: string): Promise<string | undefined> {
  const operation = unfinishedOperation(await ownGitDir(git, checkout));
  return operation ?? ((await git(checkout, ["ls-files", "--unmerged"])).length > 0 ? "a merge" : undefined);
}

/**
 * Commits a worktree's changes on its branch, if it has any. Gives the new files that are left out: those that may hold
 * secrets, and nested repositories, of which git would store only a commit's id.
 */
export async function commitWorktree(git: Git, path: string, message: string): Promise<string[]> {
  const parent = await revision(git, path, "HEAD");
  const untracked = namesIn(await git(path, ["ls-files", "-z", "--others", "--exclude-standard"]));
  await git(path, ["add", "--update"]);
  const input = nameList(untracked.filter((name) => !isLeftOut(path, name)));
  await git(path, ["update-index", "--add", "--replace", "-z", "--stdin"], { input });
  const tree = line(await git(path, ["write-tree"]));
  if (tree !== (await revision(git, path, `${parent}^{tree}`))) {
    const commit = await commitSigned(git, path, tree, [parent], message);
    await git(path, ["update-ref", "-m", "outlast: commit", "HEAD", commit, parent]);
  }
  return untracked.filter((name) => isLeftOut(path, name)).map(decodeName);
}

function isLeftOut(worktree: string, name: string): boolean {
  return name.endsWith("/") || isSecret(join(worktree, decodeName(name)));
}

/** Whether `commitWorktree` would find changes. It writes nothing. */
export async function hasUncommitted(git: Git, path: string): Promise<boolean> {
  const flags = ["--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty"];
  const entries = namesIn(await git(path, ["--no-optional-locks", "status", ...flags]));
  return entries.some((entry) => !(entry.startsWith("?? ") && isLeftOut(path, entry.slice(3))));
}

/** Merges `theirs` into the checked-out branch, or changes nothing. */
export async function mergeInto(
  git: Git,
  home: Home,
  { checkout, theirs, message }: Record<"checkout" | "theirs" | "message", string>,
): Promise<MergeResult> {
  const ours = await revision(git, checkout, "HEAD");
  const base = line(await git(checkout, ["merge-base", ours, theirs], { allow: 1 }));
  if (base === theirs) return { outcome: "up_to_date", commit: ours };
  let commit = theirs;
  if (base !== ours) {
    const { tree, conflicts } = await mergeTrees(git, home, checkout, [ours, theirs]);
    if (conflicts) return { outcome: "conflict", paths: [...new Set(conflicts)].map(decodeName) };
    // As after a squash, or a patch that was applied.
    if (tree === (await revision(git, checkout, `${ours}^{tree}`))) return { outcome: "up_to_date", commit: ours };
    commit = await commitSigned(git, checkout, tree, [ours, theirs], message);
  }
  const paths = await fastForward(git, checkout, ours, commit);
  if (paths.length > 0) return { outcome: "local_changes", paths };
  return { outcome: commit === theirs ? "fast_forward" : "merge_commit", commit };
}

async function revision(git: Git, folder: string, name: string): Promise<string> {
  return line(await git(folder, ["rev-parse", "--verify", name]));
}

/** Signs if the user's settings ask for it, which `commit-tree` does not look up. */
async function commitSigned(
  git: Git,
  folder: string,
  tree: string,
  parents: string[],
  message: string,
): Promise<string> {
  const sign = line(await git(folder, ["config", "--type=bool", "commit.gpgSign"], { allow: 1 })) === "true";
  return commitTree(git, folder, { tree, parents, message, sign });
}

interface MergedTree {
  tree: string;
  conflicts?: string[];
}

async function mergeTrees(git: Git, home: Home, checkout: string, sides: [string, string]): Promise<MergedTree> {
  try {
    const output = await git(checkout, ["merge-tree", "--write-tree", "--name-only", "-z", ...sides], { allow: 1 });
    // After a clean merge there is only the tree. Otherwise the files follow, then an empty entry and git's messages.
    const [tree = "", ...rest] = namesIn(output);
    return rest.length === 0 ? { tree } : { tree, conflicts: rest.slice(0, rest.indexOf("")) };
  } catch (error) {
    if (!(error instanceof GitError && /^usage:|unknown rev --write-tree/.test(error.detail))) throw error;
    return mergeInScratch(git, home, checkout, sides);
  }
}

/** For git before 2.38, which can merge only into an index and a folder. */
async function mergeInScratch(git: Git, home: Home, checkout: string, sides: [string, string]): Promise<MergedTree> {
  const scratch = join(privateFolder(stagingFolder(home)), unstoredId());
  const files = join(scratch, "files");
  const GIT_DIR = await ownGitDir(git, checkout);
  const variables = { GIT_DIR, GIT_WORK_TREE: files, GIT_INDEX_FILE: join(scratch, "index") };
  const bases = line(await git(checkout, ["merge-base", "--all", ...sides])).split("\n");
  mkdirSync(files, { recursive: true });
  try {
    await git(files, ["read-tree", "--no-sparse-checkout", sides[0]], { variables });
    const isClean = await succeeds(git(files, ["merge-recursive", ...bases, "--", ...sides], { variables }));
    if (isClean) return { tree: line(await git(files, ["write-tree"], { variables })) };
    const unmerged = namesIn(await git(files, ["ls-files", "--unmerged", "-z"], { variables }));
    return { tree: "", conflicts: unmerged.map((entry) => entry.slice(entry.indexOf("\t") + 1)) };
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** Gives the files whose local changes are in the way, having changed nothing, or none if it has moved. */
async function fastForward(git: Git, checkout: string, from: string, to: string): Promise<string[]> {
  const changed = async (...args: string[]): Promise<string[]> =>
    namesIn(await git(checkout, [...args, "--name-only", "-z"]));
  // Git would bring back a file that the user has deleted, without a word.
  const incoming = new Set(await changed("diff-tree", "-r", "--diff-filter=d", from, to));
  const deleted = (await changed("diff-files", "--diff-filter=D")).filter((name) => incoming.has(name));
  if (deleted.length > 0) return deleted.map(decodeName);

  const settings = [
    ["core.quotePath", "false"],
    ["merge.autoStash", "false"],
    [`branch.${await currentBranch(git, checkout)}.mergeOptions`, ""],
  ];
  const variables = { ...configVariables(settings), GIT_REFLOG_ACTION: "outlast merge" };
  try {
    await git(checkout, ["merge", "--quiet", "--ff-only", "--no-overwrite-ignore", to], { variables });
    return [];
  } catch (error) {
    const paths =
      error instanceof GitError && /would (be|lose)/.test(error.detail) && error.detail.match(/(?<=^\t).+/gm);
    if (!paths) throw error;
    return [...new Set(paths)];
  }
}
