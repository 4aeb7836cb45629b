// Reads and moves a branch that no checkout has open.

import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { OutlastError, succeeds, UsageError } from "#engine";
import { type Git, line } from "./git.js";
import { commonGitDir, linkedDotGit } from "./git-dirs.js";
import { namesInFolder, readText } from "./home.js";

export async function tipOf(git: Git, repository: string, branch: string): Promise<string | undefined> {
  const args = ["rev-parse", "--verify", "--quiet", `refs/heads/${branch}^{commit}`];
  return line(await git(repository, args, { allow: 1 })) || undefined;
}

export async function requireTip(git: Git, repository: string, branch: string): Promise<string> {
  const tip = await tipOf(git, repository, branch);
  if (tip) return tip;
  throw new OutlastError(
    `The branch ${branch} is gone. Make it again at the commit that landed last, which \`outlast show\` gives.`,
  );
}

export function isAncestor(git: Git, repository: string, commit: string, of: string): Promise<boolean> {
  return succeeds(git(repository, ["merge-base", "--is-ancestor", commit, of]));
}

/**
 * A branch of the user's that has all that is on `branch`, or, once that has been deleted, the last of its `commits`.
 * Null too if the repository is gone.
 */
export async function mergedInto(
  git: Git,
  { repository, branch }: Record<"repository" | "branch", string>,
  commits: readonly string[],
): Promise<string | null> {
  if (commits.length === 0) return null;
  const holding = (tip: string): Promise<Buffer> =>
    git(repository, ["for-each-ref", "--sort=-HEAD", "--format=%(refname:lstrip=2)", "--contains", tip, "refs/heads"]);
  const names = await holding(`refs/heads/${branch}`)
    .catch(async () => holding(line(await git(repository, ["rev-list", "-1", "--topo-order", ...commits, "--"]))))
    .then(line, () => "");
  return names.split("\n").find((name) => name && name !== branch && !name.startsWith("outlast/")) ?? null;
}

/**
 * The folder that has the branch checked out, or is rebasing or bisecting it. `git worktree list` would miss those two,
 * and fails while a worktree is being added. Worktrees in the folder `except` do not count.
 */
export async function checkoutOf(
  git: Git,
  repository: string,
  branch: string,
  except?: string,
): Promise<string | undefined> {
  const common = await commonGitDir(git, repository);
  const linked = join(common, "worktrees");
  const isUsedBy = (gitDir: string): boolean =>
    Object.entries({
      HEAD: `ref: refs/heads/${branch}`,
      "rebase-merge/head-name": `refs/heads/${branch}`,
      "rebase-apply/head-name": `refs/heads/${branch}`,
      BISECT_START: branch,
    }).some(([file, content]) => readText(join(gitDir, file))?.trim() === content);
  if (existsSync(join(common, "reftable"))) {
    const format = "--format=%(worktreepath)";
    return line(await git(repository, ["for-each-ref", format, `refs/heads/${branch}`])) || undefined;
  }
  if (existsSync(join(common, "index")) && isUsedBy(common)) return dirname(common);
  return namesInFolder(linked)
    .map((name) => join(linked, name))
    .filter(isUsedBy)
    .map((own) => dirname(linkedDotGit(own)))
    .find((folder) => dirname(folder) !== except);
}

/** A compare-and-swap, which gives false if the branch is not at `from`. An empty `from` means that it does not exist. */
export async function moveBranch(
  git: Git,
  { repository, branch, from, to }: Record<"repository" | "branch" | "from" | "to", string>,
  reason: string,
): Promise<boolean> {
  try {
    await git(repository, [
      "update-ref",
      "--create-reflog",
      "-m",
      `outlast: ${reason}`,
      `refs/heads/${branch}`,
      to,
      from,
    ]);
    return true;
  } catch (error) {
    if (((await tipOf(git, repository, branch)) ?? "") !== from) return false;
    throw error;
  }
}

/** Refuses a name that git would, and a branch that a checkout has open. */
export async function requireFreeBranch(git: Git, repository: string, branch: string): Promise<void> {
  const isValid =
    !/^(-|refs\/|(HEAD|@)$)/.test(branch) &&
    (await succeeds(git(repository, ["check-ref-format", `refs/heads/${branch}`])));
  if (!isValid) throw new UsageError(`--branch: git does not allow "${branch}" as a branch's name.`);
  const folder = await checkoutOf(git, repository, branch);
  if (folder)
    throw new UsageError(
      `The branch ${branch} is checked out in ${folder}, so it cannot be moved. Give another --branch.`,
    );
  const others = line(await git(repository, ["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"])).split(
    "\n",
  );
  const clash = others.find((other) => other.startsWith(`${branch}/`) || branch.startsWith(`${other}/`));
  if (clash)
    throw new UsageError(`Git cannot have a branch ${branch} beside the branch ${clash}. Give another --branch.`);
}
