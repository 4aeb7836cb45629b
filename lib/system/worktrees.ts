// Decides whether a run's worktree holds anything that exists nowhere else, and removes it if not.

import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";
import { isWithin, messageOf, succeeds, type Variables, type Workspace } from "#engine";
import { configVariables, decodeName, type Git, gitWith, line, namesIn, pathOf } from "./git.js";
import { ownGitDir } from "./git-dirs.js";
import { type Home, privateFolder, unstoredId } from "./home.js";
import { stagingFolder } from "./leftovers.js";
import { readRefsState } from "./private-refs.js";
import { madeBySetup } from "./setup-files.js";

/** What git leaves in a worktree's own git directory while an operation is unfinished. */
const UNFINISHED = {
  "rebase-merge": "a rebase",
  "rebase-apply": "a rebase or `git am`",
  MERGE_HEAD: "a merge",
  CHERRY_PICK_HEAD: "a cherry-pick",
  REVERT_HEAD: "a revert",
  sequencer: "a cherry-pick or revert",
  BISECT_LOG: "a bisection",
};

/** Such as "a rebase". `own` is a checkout's own git directory. */
export function unfinishedOperation(own: string): string | undefined {
  return Object.entries(UNFINISHED).find(([name]) => existsSync(join(own, name)))?.[1];
}

/** Git's variables that turn the named filters off. */
export function withoutFilters(names: readonly string[]): Variables {
  const settings = names.flatMap((name) =>
    Object.entries({ clean: "", smudge: "", process: "", required: "false" }).map(([key, value]) => [
      `filter.${name}.${key}`,
      value,
    ]),
  );
  return configVariables(settings);
}

export async function withoutAnyFilter(git: Git, path: string): Promise<Variables> {
  const keys = namesIn(await git(path, ["config", "--list", "--name-only", "-z"])).map(decodeName);
  return withoutFilters([...new Set(keys.flatMap((key) => /^filter\.(.+)\.\w+$/s.exec(key)?.[1] ?? []))]);
}

/** Why the folder must stay, or undefined if all that it holds is in the repository. A failed check keeps it too. */
export async function reasonToKeep(
  home: Home,
  { path, repository }: Workspace,
  env: Variables,
): Promise<string | undefined> {
  if (!repository) return "it is a fork's copy of the files";
  if (!isWithin(realpathSync.native(home.data), path)) return "it is the folder that --to named";
  return findUnsavedWork(home, gitWith(env), path, repository).catch(cannotCheck);
}

/** For a worktree with no reason to be kept. Gives the reason if git finds one after all. */
export async function removeWorktree({ path }: Workspace, env: Variables): Promise<string | undefined> {
  const git = gitWith(env);
  // Git's own check would run filters that may not be installed, and `findUnsavedWork` has made a stricter one.
  return git(path, ["worktree", "remove", "--force", path]).then(() => undefined, messageOf);
}

/** Deletes the worktree's branch if it is merged. Gives its name if it remains. */
export async function removeBranch({ repository, branch }: Workspace, env: Variables): Promise<string | undefined> {
  if (!repository || !branch) return undefined;
  const git = gitWith(env);
  await succeeds(git(repository, ["branch", "--delete", branch]));
  return (await succeeds(git(repository, ["show-ref", "--verify", `refs/heads/${branch}`]))) ? branch : undefined;
}

function cannotCheck(error: unknown): string {
  return `it could not be checked: ${messageOf(error)}`;
}

async function findUnsavedWork(home: Home, git: Git, path: string, repository: string): Promise<string | undefined> {
  const own = await ownGitDir(git, path);
  if (line(await git(path, ["rev-parse", "--show-toplevel"])) !== path || !existsSync(join(own, "commondir")))
    return "it is no longer a linked worktree";
  if (existsSync(join(own, "locked"))) return "it is locked";
  if (existsSync(join(own, "modules"))) return "it has submodules, whose repositories would go with it";
  const unfinished = unfinishedOperation(own);
  if (unfinished) return `${unfinished} is in progress in it`;
  const ref = readRefsState(own)?.kept.find((name) => !name.startsWith("refs/remotes/"));
  if (ref) return `its commands made ${ref}, which the repository does not have`;

  const commit = await commitOnNoBranch(git, path);
  if (commit) return `its commit ${commit} is on no branch`;
  const changed = await changedFile(home, git, path);
  if (changed) return `${decodeName(changed)} has uncommitted changes`;
  const committed = new Set(namesIn(await git(path, ["ls-tree", "-r", "-z", "--name-only", "HEAD"])));
  const isMade = madeBySetup(own, path);
  const isElsewhere = (name: string): boolean =>
    name === ".git" || committed.has(name) || isMade(name) || isCopy(repository, path, name);
  const extra = fileNotAmong(isElsewhere, path, "");
  return extra && `${decodeName(extra)} is in no commit`;
}

/** Whether the user's checkout has the same file, as it has of what `.worktreeinclude` or a fork copied. */
function isCopy(repository: string, worktree: string, name: string): boolean {
  const [theirs, ours] = [pathOf(repository, name), pathOf(worktree, name)];
  try {
    const [original, copy] = [lstatSync(theirs), lstatSync(ours)];
    // A link in the checkout may lead to this very file.
    if (original.ino === copy.ino || original.size !== copy.size) return false;
    if (original.isSymbolicLink() && copy.isSymbolicLink()) return readlinkSync(theirs) === readlinkSync(ours);
    return original.isFile() && copy.isFile() && readFileSync(theirs).equals(readFileSync(ours));
  } catch {
    return false;
  }
}

/** HEAD, its reflog and some refs belong to the worktree, and go with it. Stashes are the repository's. */
async function commitOnNoBranch(git: Git, path: string): Promise<string | undefined> {
  const moves = String(await git(path, ["log", "--walk-reflogs", "--format=%gs", "HEAD", "--"]));
  const detached = moves.match(/(?<=^checkout: moving from )[0-9a-f]{40,}(?= to )/gm) ?? [];
  const tips = ["HEAD", "--glob=refs/worktree", "--ignore-missing", ...detached];
  const lasting = ["--branches", "--tags", "--remotes"];
  return line(await git(path, ["rev-list", "-1", "--abbrev-commit", ...tips, "--not", ...lasting, "--"])) || undefined;
}

/**
 * `git status` trusts the index, whose flags hide edits, and clean filters, which may drop content such as a notebook's
 * output. So each file is read again, against a new index and with no filter.
 */
async function changedFile(home: Home, git: Git, path: string): Promise<string | undefined> {
  const unfiltered = await withoutAnyFilter(git, path);
  const differing = async (variables: Variables, ...flags: string[]): Promise<string[]> =>
    namesIn(await git(path, ["diff", "--name-only", "-z", "--ignore-submodules=dirty", ...flags], { variables }));
  const [staged] = await differing(unfiltered, "--cached");
  const [deleted] = await differing({ ...unfiltered, GIT_OPTIONAL_LOCKS: "0" }, "--diff-filter=D");
  if (staged ?? deleted) return staged ?? deleted;

  const index = { ...unfiltered, GIT_INDEX_FILE: join(privateFolder(stagingFolder(home)), unstoredId()) };
  try {
    await git(path, ["read-tree", "--no-sparse-checkout", "HEAD"], { variables: index });
    // A file that is missing here is one that a sparse checkout leaves out.
    for (const name of await differing(index, "--diff-filter=d")) {
      // A smudge filter, as LFS is, makes a file differ from its blob although nobody has changed it.
      const checkedOut = await git(path, ["cat-file", "--filters", `HEAD:${decodeName(name)}`]).catch(() => undefined);
      if (!checkedOut?.equals(readFileSync(pathOf(path, name)))) return name;
    }
    return undefined;
  } finally {
    rmSync(index.GIT_INDEX_FILE, { force: true });
  }
}

/** From the disk, since git does not list a nested `.git` or what is in a submodule's folder. */
function fileNotAmong(isAmong: (name: string) => boolean, root: string, prefix: string): string | undefined {
  for (const entry of readdirSync(pathOf(root, prefix), { withFileTypes: true, encoding: "buffer" })) {
    const name = prefix + entry.name.toString("latin1");
    const found = entry.isDirectory() ? fileNotAmong(isAmong, root, `${name}/`) : !isAmong(name) && name;
    if (found) return found;
  }
  return undefined;
}

/** Whether git is set to use LFS, which is not installed. */
export async function lacksLfs(git: Git, repository: string): Promise<boolean> {
  const isUsed = await succeeds(git(repository, ["config", "--get-regexp", "^filter\\.lfs\\."]));
  return isUsed && !(await succeeds(git(repository, ["lfs", "version"])));
}
