// Finds where a run's branch starts, and refuses now what would otherwise fail in the night.
import { messageOf, succeeds, UsageError, type Variables } from "#engine";
import { branchOf } from "../../../client/worktree.js";
import { requireFreeBranch, tipOf } from "../../../system/branches.js";
import { type Git, gitWith, line } from "../../../system/git.js";
import { requireNoProjectDrivers } from "../../../system/git-drivers.js";
import { removeBranch } from "../../../system/worktrees.js";
import { savedWorkRef, type TaskTerms } from "../model.js";

export interface Start {
  repository: string;
  base: string;
  /** The branch that `base` was named by, if it was. */
  baseBranch?: string;
  /** The run's branch is there already. */
  exists: boolean;
}

export async function findStart(
  git: Git,
  folder: string,
  branch: string,
  typedBase: string | undefined,
): Promise<Start> {
  const repository = await git(folder, ["rev-parse", "--show-toplevel"]).then(line, (error: unknown) => {
    throw new UsageError(`\`outlast work\` needs a git repository. ${messageOf(error)}`);
  });
  const named = typedBase ?? "HEAD";
  const resolve = ["rev-parse", "--verify", "--quiet", "--end-of-options"];
  const commit = await git(repository, [...resolve, `${named}^{commit}`]).then(line, () => {
    throw new UsageError(
      typedBase
        ? `--base: "${typedBase}" is not a commit of ${repository}.`
        : `The repository ${repository} has no commit yet.`,
    );
  });
  const fullName = line(
    await git(repository, ["rev-parse", "--symbolic-full-name", ...resolve.slice(1), named], { allow: 1 }),
  );
  const baseBranch = /^refs\/(?:heads|remotes\/[^/]+)\/(?!HEAD$)(.+)/.exec(fullName)?.[1];

  await requireFreeBranch(git, repository, branch);
  await requireNoProjectDrivers(git, repository);
  const tip = await tipOf(git, repository, branch);
  if (tip && typedBase && tip !== commit)
    throw new UsageError(
      `The branch ${branch} exists, and is not at ${typedBase}. Leave out --base to add to it, or give another --branch.`,
    );
  return { repository, base: tip ?? commit, baseBranch, exists: tip !== undefined };
}

/** The refs that hold what the run's tasks have not landed. */
export async function savedWorkOf(git: Git, repository: string, run: string): Promise<string[]> {
  return (
    String(await git(repository, ["for-each-ref", "--format=%(refname)", `${savedWorkRef(run)}/`])).match(/.+/g) ?? []
  );
}

/** For a run that has been removed. Deletes its branch if that is merged, and gives the refs that still hold its work. */
export async function freeBranches(
  { id }: { id: string },
  { repository, branch, worktrees }: TaskTerms,
  env: Variables,
): Promise<string[]> {
  // A branch that the user named is theirs.
  const own = branch === branchOf(id) && (await removeBranch({ path: worktrees, repository, branch }, env));
  const kept = own ? [own] : [];
  const git = gitWith(env);
  // The repository may be gone.
  for (const ref of await savedWorkOf(git, repository, id).catch(() => [])) {
    const isEmpty = await succeeds(git(repository, ["diff-tree", "--quiet", `${ref}^`, ref]));
    if (isEmpty) await git(repository, ["update-ref", "-d", ref]);
    else kept.push(ref);
  }
  return kept;
}
