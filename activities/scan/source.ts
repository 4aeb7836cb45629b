import { copyFileSync, existsSync, mkdirSync, mkdtempSync, realpathSync, renameSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { hasEnded, OPEN, OutlastError, type Run, succeeds } from "#engine";
import type { ScanSetup } from "../../lib/kinds/scan/model.js";
import type { Mention } from "../../lib/kinds/scan/old-names.js";
import { type Change, changesBetween, fetchBranch, pathspecOf } from "../../lib/kinds/scan/queries/commits.js";
import type { Store } from "../../lib/store/store.js";
import { type Git, gitWith, line } from "../../lib/system/git.js";
import { privateFolder } from "../../lib/system/home.js";
import { scratchFolder } from "../../lib/system/leftovers.js";
import { isSecret } from "../../lib/system/secret-paths.js";
import type { Attempt } from "../runtime/attempt.js";

export type { Change };

const MAX_MESSAGES = 30;
const MAX_PATHS = 500;

/** The repository that a scan reads. Nothing is written to it but a fetch's objects, and one ref that keeps them. */
export class GitSource {
  readonly git: Git;

  constructor(
    private readonly attempt: Attempt,
    readonly setup: ScanSetup,
  ) {
    const git = gitWith(attempt.environment.shell);
    this.git = (cwd, args, options) => git(cwd, args, { signal: attempt.signal, ...options });
    if (!existsSync(setup.repository)) throw new OutlastError(`The repository ${setup.repository} is gone.`);
  }

  async tip(): Promise<string> {
    const { remote, branch, repository } = this.setup;
    const tip = await this.commit(
      remote ? await fetchBranch(this.git, this.setup, this.attempt.environment.shell, this.attempt.signal) : branch,
    );
    if (!tip) throw new OutlastError(`${repository} no longer has a branch named ${branch}.`);
    return tip;
  }

  commit(revision: string): Promise<string | undefined> {
    return this.lookUp("rev-parse", "--quiet", "--verify", "--end-of-options", `${revision}^{commit}`);
  }

  mergeBase(one: string, other: string): Promise<string | undefined> {
    return this.lookUp("merge-base", "--end-of-options", one, other);
  }

  changes(from: string | null, to: string, folder = this.setup.folder): Promise<Change[]> {
    return changesBetween(this.git, { ...this.setup, folder }, from, to);
  }

  /** The commit's lines that have one of the words, outside secret files. */
  async mentions(commit: string, words: readonly string[], folder = this.setup.folder): Promise<Mention[]> {
    if (words.length === 0) return [];
    const plain = ["-z", "-n", "-I", "--no-color", "--no-column", "--no-textconv", "--no-recurse-submodules"];
    const sought = ["-w", "-F", ...words.flatMap((word) => ["-e", word])];
    const found = (await this.lookUp("grep", ...plain, ...sought, commit, "--", ...pathspecOf(folder))) ?? "";
    return [...found.matchAll(/([^\0]+)\0(\d+)\0([^\n]*)\n?/g)]
      .map(([, name = "", number, text = ""]) => ({ path: name.slice(commit.length + 1), line: Number(number), text }))
      .filter(({ path }) => !isSecret(join(this.setup.repository, path)));
  }

  /** The messages of the range's latest commits that touch these paths. */
  async messages(from: string, to: string, paths: readonly string[]): Promise<string[]> {
    const plain = ["-z", "--no-merges", "--no-show-signature", "--no-notes", "--no-follow", "--encoding=UTF-8"];
    const range = [`-${MAX_MESSAGES}`, `${from}..${to}`, "--", ...paths.slice(0, MAX_PATHS).flatMap(pathspecOf)];
    return String(await this.read("log", ...plain, "--format=%h %B", ...range))
      .split("\0")
      .filter(Boolean);
  }

  async patch({ blobs }: Change): Promise<string> {
    const plain = ["--no-ext-diff", "--no-textconv", "--no-color", "--text"];
    return (await this.read("diff", ...plain, "-U8", ...blobs)).toString();
  }

  async sizeOf(blob: string): Promise<number> {
    return Number(line(await this.read("cat-file", "-s", blob)));
  }

  blob(id: string): Promise<Buffer> {
    return this.read("cat-file", "blob", id);
  }

  /**
   * The commit's files, in a repository of the run's own that borrows this one's objects. It is in the run's scratch
   * folder, so it goes when the run ends, along with any that a crash left half made.
   */
  async checkout(commit: string): Promise<string> {
    const { store, run } = this.attempt;
    const scratch = realpathSync.native(privateFolder(scratchFolder(store.home, run.id)));
    const path = join(scratch, "checkout");
    if (existsSync(path)) return path;

    const asked = ["--show-object-format", "--path-format=absolute", "--git-path", "objects", "--git-path", "shallow"];
    const [format, objects, shallow = ""] = line(await this.read("rev-parse", ...asked)).split("\n");
    const staged = mkdtempSync(`${path}-`);
    await this.git(staged, ["init", "--quiet", "--template=", `--object-format=${format}`]);
    // No filter may run a program on the files, and no link may lead out of them.
    const settings = { "objects/info/alternates": objects, "info/attributes": "* -filter -ident" };
    for (const [name, text] of Object.entries(settings)) {
      mkdirSync(dirname(join(staged, ".git", name)), { recursive: true });
      writeFileSync(join(staged, ".git", name), `${text}\n`);
    }
    if (existsSync(shallow)) copyFileSync(shallow, join(staged, ".git/shallow"));
    await this.git(staged, ["config", "core.symlinks", "false"]);
    await this.git(staged, ["checkout", "--quiet", "--detach", "--no-recurse-submodules", commit]);
    // Git reports an object that it cannot read, and succeeds all the same.
    if (!(await succeeds(this.git(staged, ["diff-files", "--quiet", "--diff-filter=D", "--ignore-submodules"]))))
      throw new OutlastError(`${this.setup.repository} lacks files of commit ${commit}, as a partial clone may.`);
    mkdirSync(join(staged, this.setup.folder), { recursive: true });
    if (!existsSync(path)) renameSync(staged, path);
    return path;
  }

  private read(...args: string[]): Promise<Buffer> {
    return this.git(this.setup.repository, args);
  }

  private async lookUp(...args: string[]): Promise<string | undefined> {
    const found = await this.read(...args).then(line, () => undefined);
    this.attempt.signal.throwIfAborted();
    return found;
  }
}

/** A scan at its limit has ended, but keeps the checkout that its paused agents will go on reading. */
export async function dropCheckout(store: Store, run: Run): Promise<void> {
  if (!run.stopping && !hasEnded(run)) return;
  if (run.status === "limit" && (await store.runs.hasBelow(run.id, OPEN))) return;
  await rm(scratchFolder(store.home, run.id), { recursive: true, force: true, maxRetries: 3 });
}
