// Finds where a run's branch starts, and refuses now what would otherwise fail in the night.
import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { messageOf, succeeds, UsageError } from "#engine";
import { checkoutOf, tipOf } from "../../../system/branches.js";
import { type Git, line } from "../../../system/git.js";
import { savedWorkRef } from "../../task/model.js";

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

async function requireFreeBranch(git: Git, repository: string, branch: string): Promise<void> {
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

/** Outlast's git runs outside the sandbox, so it must not run a script that an agent can edit. */
export async function requireNoProjectDrivers(git: Git, repository: string): Promise<void> {
  const pattern = "^(filter\\..*\\.(clean|smudge|process)|merge\\..*\\.driver)$";
  const settings = String(await git(repository, ["config", "-z", "--get-regexp", pattern], { allow: 1 })).split("\0");
  for (const [key, ...lines] of settings.map((setting) => setting.split("\n"))) {
    const words = lines.join(" ").split(/[\s"']+/);
    const script = words.find(
      (word) => /\w[./]\w/.test(word) && !isAbsolute(word) && existsSync(join(repository, word)),
    );
    if (script)
      throw new UsageError(
        `Git's ${key} runs ${script}, which an agent could change in its worktree. Give it as an absolute path.`,
      );
  }
}

/** The refs that hold what the run's tasks have not landed. */
export async function savedWorkOf(git: Git, repository: string, run: string): Promise<string[]> {
  return (
    String(await git(repository, ["for-each-ref", "--format=%(refname)", `${savedWorkRef(run)}/`])).match(/.+/g) ?? []
  );
}
