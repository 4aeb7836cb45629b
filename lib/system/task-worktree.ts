// A worktree that Outlast owns, on a detached HEAD. Its work is one commit, and every method may be repeated.

import { existsSync, mkdirSync, renameSync, rmdirSync, rmSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf, OutlastError, succeeds, type Variables } from "#engine";
import { configVariables, decodeName, type Git, type GitOptions, line, nameList, namesIn } from "./git.js";
import { linkedDotGit, linkedGitDir } from "./git-dirs.js";
import { commitTree, gitAsUser } from "./git-user.js";
import { privateFolder, readText } from "./home.js";
import { tryLock } from "./lock.js";
import { privateStash } from "./private-refs.js";
import { withoutFilters } from "./worktrees.js";

const LOCK_POLL_MS = 50;
/** What a command, or a git that was killed, may have left in the worktree's own git directory. */
const LEFT_BY_GIT = ["index.lock", "HEAD.lock", "MERGE_HEAD", "MERGE_MSG", "CHERRY_PICK_HEAD", "REVERT_HEAD"].concat([
  "rebase-merge",
  "rebase-apply",
  "sequencer",
]);
/** The gate needs every file, and a recorded resolution or a submodule's checkout would come from outside the run. */
const SETTINGS = ["core.sparseCheckout", "core.splitIndex", "core.ignoreStat", "rerere.enabled", "submodule.recurse"];

/** By repository. Git can fail while it reads a worktree that another git is adding or removing. */
const registering = new Map<string, Promise<unknown>>();

export class TaskWorktree {
  private readonly run: Git;

  /** `roots` are the folders in it that must exist, even if a commit has no file in them. */
  constructor(
    readonly path: string,
    readonly repository: string,
    private readonly roots: readonly string[],
    readonly env: Variables,
    lacksLfs = false,
  ) {
    this.run = gitAsUser(
      env,
      configVariables(SETTINGS.map((key) => [key, "false"])),
      lacksLfs ? withoutFilters(["lfs"]) : {},
    );
  }

  git(args: string[], options?: GitOptions): Promise<Buffer> {
    return this.run(this.path, args, options);
  }

  /** Keeps out an attempt that overlaps this one, in any process. */
  async locked<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    const path = `${this.path}.lock`;
    for (;;) {
      privateFolder(dirname(path));
      const release = tryLock(path);
      if (release) {
        return work().finally(() => {
          if (!existsSync(this.path)) removeLock(path);
          release();
        });
      }
      await sleep(LOCK_POLL_MS, undefined, { signal });
    }
  }

  /** Whether it or its lock is on disk. */
  hasTraces(): boolean {
    return existsSync(this.path) || existsSync(`${this.path}.lock`);
  }

  /** Replaces whatever is at the path. */
  async create(commit: string, head: string): Promise<void> {
    if (existsSync(this.path)) await this.remove();
    await this.register(["add", "--force", "--force", "--quiet", "--no-checkout", "--detach", this.path, commit]);
    await this.checkOut(commit, head);
  }

  async remove(): Promise<void> {
    const erase = (): Promise<void> => rm(this.path, { recursive: true, force: true });
    // A tool may have made its folders read-only, as Go does.
    await erase().catch(async () => {
      await (await import("execa")).execa("chmod", ["-R", "u+rwX", this.path], { reject: false });
      await erase();
    });
    await succeeds(this.register(["remove", "--force", "--force", this.path]));
  }

  /** Makes the tracked files those of `commit`. With another `head`, the difference shows as changes to commit. */
  async checkOut(commit: string, head = commit): Promise<void> {
    this.clearGitState();
    await this.git(["read-tree", "--reset", "-u", commit]);
    if (!this.isAt(head)) await this.git(["update-ref", "--no-deref", "HEAD", head]);
    for (const root of this.roots) mkdirSync(root, { recursive: true });
  }

  /**
   * The tree of the files as they are. It is built in a new index, since a command's flags in the old one could hide an
   * edit. `isLeftOut` is asked of each new file, and the tracked files in `untouched` stay as they are in `from`.
   */
  async writeTree(from: string, untouched: string[], isLeftOut: (name: string) => boolean): Promise<string> {
    const own = this.clearGitState();
    const index = join(own, "outlast-index");
    const options = { variables: { GIT_INDEX_FILE: index } };
    for (const path of [index, `${index}.lock`]) rmSync(path, { force: true, recursive: true });
    await this.git(["read-tree", from], options);
    const paths = untouched.length > 0 ? [".", ...untouched.map((name) => `:(exclude,literal)${name}`)] : [];
    const update = ["add", "--update", "--pathspec-from-file=-", "--pathspec-file-nul"];
    await this.git(update, { ...options, input: nameList(paths) });
    const ignored = ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"];
    const [others, had, wanted] = await Promise.all([
      this.git(["ls-files", "-z", "--others", "--exclude-standard"], options).then(namesIn),
      this.git(ignored, options).then(namesIn),
      // Only the old index tells of `git add -f`, `git mv` and `git rm --cached` of files that git ignores.
      existsSync(join(own, "index")) ? this.git(ignored).then(namesIn, () => undefined) : undefined,
    ]);
    const [before, after] = [new Set(had), new Set(wanted ?? had)];
    const dropped = had.filter((name) => !after.has(name));
    if (dropped.length > 0)
      await this.git(["update-index", "--force-remove", "-z", "--stdin"], { ...options, input: nameList(dropped) });
    const forced = [...after].filter((name) => !before.has(name));
    // A nested repository is listed as a folder, and would become a link to a commit that exists nowhere.
    const added = [...others, ...forced].filter((name) => !name.endsWith("/") && !isLeftOut(name));
    if (added.length > 0)
      await this.git(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], {
        ...options,
        input: nameList(added),
      });
    const tree = line(await this.git(["write-tree"], options));
    renameSync(index, join(own, "index"));
    return tree;
  }

  commit(tree: string, parent: string, message: string): Promise<string> {
    return commitTree(this.run, this.path, { tree, parents: [parent], message });
  }

  /** Applies the commit to what is checked out. In the tree that it gives, the files in `conflicts` have git's markers. */
  async pick(commit: string): Promise<{ tree: string; conflicts: string[]; report: string }> {
    const args = ["-c", "merge.conflictStyle=merge", "cherry-pick", "--no-commit", commit];
    const output = String(await this.git(args, { allow: 1, variables: { LC_ALL: "C" } }));
    const unmerged = [...new Set(namesIn(await this.git(["diff-files", "-z", "--name-only", "--diff-filter=U"])))];
    if (unmerged.length > 0)
      await this.git(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], {
        input: nameList(unmerged),
      });
    const tree = line(await this.git(["write-tree"]));
    return { tree, conflicts: unmerged.map(decodeName), report: (output.match(/^CONFLICT .*/gm) ?? []).join("\n") };
  }

  async changedBetween(from: string, to: string): Promise<string[]> {
    return namesIn(await this.git(["diff-tree", "-r", "-z", "--name-only", from, to])).map(decodeName);
  }

  /** The commit that the files began from: `expected`, unless a command has taken HEAD off its history. */
  async startOfWork(expected: string): Promise<string> {
    if (this.isAt(expected)) return expected;
    return this.git(["merge-base", expected, "HEAD"]).then(line, () => expected);
  }

  /** What a command has stashed last. In the sandbox, the stash is the worktree's own, and goes with it. */
  stash(): string | undefined {
    const own = this.gitDir();
    return own && privateStash(own);
  }

  /** Undefined unless the two name each other. Without its link, git would find whatever repository holds the data folder. */
  gitDir(): string | undefined {
    const own = linkedGitDir(this.path);
    return own && linkedDotGit(own) === join(this.path, ".git") ? own : undefined;
  }

  private isAt(commit: string): boolean {
    const own = this.gitDir();
    return own !== undefined && readText(join(own, "HEAD"))?.trim() === commit;
  }

  /** Gives the worktree's own git directory. */
  private clearGitState(): string {
    const own = this.gitDir();
    if (!own) throw new OutlastError(`${this.path} is no longer a worktree of ${this.repository}.`);
    for (const name of LEFT_BY_GIT) rmSync(join(own, name), { force: true, recursive: true });
    return own;
  }

  private register(args: string[]): Promise<Buffer> {
    const earlier = registering.get(this.repository) ?? Promise.resolve();
    const done = earlier.then(() => this.run(this.repository, ["worktree", ...args]));
    registering.set(this.repository, succeeds(done));
    return done;
  }
}

/** With the journal that SQLite keeps beside it, and their folder if nothing else is there. */
function removeLock(path: string): void {
  for (const file of [path, `${path}-journal`]) rmSync(file, { force: true });
  try {
    rmdirSync(dirname(path));
  } catch (error) {
    if (codeOf(error) !== "ENOTEMPTY" && codeOf(error) !== "ENOENT") throw error;
  }
}
