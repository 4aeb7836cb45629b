import { existsSync } from "node:fs";
import { hasEnded, isRoot, isWithin, OutlastError, type Run } from "#engine";
import type { Store } from "../store/store.js";
import { mergedInto, tipOf } from "../system/branches.js";
import { findCheckoutTop, type Git, line } from "../system/git.js";
import { commonGitDir } from "../system/git-dirs.js";
import { requireNoProjectDrivers } from "../system/git-drivers.js";
import { currentBranch, hasUncommitted } from "../system/merge.js";
import type { Worktree } from "./worktree.js";

/** Of a `--worktree` run or a fork: the user's branch that has all of its conversation's work, committed or not. */
export async function worktreeMergedInto({ runs }: Store, run: Run, git: Git): Promise<string | null> {
  const { path, repository, branch } = run.spec.workspace ?? {};
  if (!path || !repository || !branch || !isRoot(run.id) || !hasEnded(run)) return null;
  if ((await runs.open()).some(({ spec }) => spec.roots.some((root) => isWithin(path, root)))) return null;
  const worktree = { path, repository, branch };
  try {
    if (existsSync(path)) return await ofWorktree(git, worktree);
    const turns = await runs.turns(run.conversation);
    return await ofBranch(git, worktree, turns.findLast((turn) => turn.files_changed.length > 0) ?? run);
  } catch (error) {
    // `merge` says what is wrong with the repository or the worktree.
    if (error instanceof OutlastError) return null;
    throw error;
  }
}

async function ofWorktree(git: Git, { path, repository, branch: first }: Worktree): Promise<string | null> {
  if (findCheckoutTop(path) !== path) return null;
  // An agent may have gone on to a branch of its own.
  const branch = await currentBranch(git, path);
  if (!branch) return null;
  const into = await mergedInto(git, { repository, branch }, await ownTip(git, repository, branch, first));
  if (!into || (await commonGitDir(git, path)) !== (await commonGitDir(git, repository))) return null;
  await requireNoProjectDrivers(git, repository);
  return (await hasUncommitted(git, path)) ? null : into;
}

/** Once the branch too has been deleted, the work is known by the commit that `merge` made for its last turn. */
async function ofBranch(git: Git, { repository, branch }: Worktree, last: Run): Promise<string | null> {
  if (await tipOf(git, repository, branch))
    return mergedInto(git, { repository, branch }, await ownTip(git, repository, branch, branch));
  const since = `--max-age=${Math.floor(last.created_at / 1000)}`;
  const trailer = `--grep=^Outlast-Run: ${last.id.replaceAll(".", "\\.")}$`;
  const commit = line(await git(repository, ["rev-list", "-1", "--branches", "--basic-regexp", since, trailer]));
  return mergedInto(git, { repository, branch }, commit ? [commit] : []);
}

/** Empty while `branch` is where `first` was made, since the user's branches have that commit without any merge. */
async function ownTip(git: Git, repository: string, branch: string, first: string): Promise<string[]> {
  const history = line(await git(repository, ["rev-list", "--walk-reflogs", `refs/heads/${first}`, "--"]));
  const base = history.split("\n").at(-1);
  const tip = await tipOf(git, repository, branch);
  return base && tip && tip !== base ? [tip] : [];
}
