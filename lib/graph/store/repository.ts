import { messageOf, OutlastError, UsageError, type Variables } from "#engine";
import { gitRead, line, namesIn } from "../../system/git.js";

/** Stands for the branch when none is checked out. */
export const DETACHED = "HEAD";

export interface GitHead {
  /** Absent when HEAD is detached. */
  branch: string | undefined;
  /** Absent before the first commit. */
  commit: string | undefined;
}

/** One worktree of a git repository. Nothing here writes to it, or runs a program that it configures. */
export class Repository {
  private constructor(
    /** Runs git in the worktree's root, with none of git's variables that a hook would pass on. */
    readonly git: (args: string[], input?: Buffer) => Promise<Buffer>,
    readonly root: string,
    /** The git directory that all worktrees share. */
    readonly commonDir: string,
    /** `sha1` or `sha256`. */
    readonly objectFormat: string,
  ) {}

  static async find(cwd: string, env: Variables): Promise<Repository> {
    const git = (folder: string, args: string[], input?: Buffer) =>
      gitRead({ ...env, LC_ALL: "C" }, folder, args, input);
    const asked = ["--show-object-format", "--path-format=absolute", "--show-toplevel", "--git-common-dir"];
    const output = await git(cwd, ["rev-parse", ...asked]).catch((error) => {
      if (!/not a git repository|must be run in a work tree/.test(messageOf(error))) throw error;
      throw new OutlastError(`${cwd} is not in a git working tree, which the graph needs. Run \`git init\` first.`);
    });
    const [format = "", root = "", commonDir = ""] = line(output).split("\n");
    return new Repository((args, input) => git(root, args, input), root, commonDir, format);
  }

  /** As `git`, with one line of input for each of `input`, and the output as lines. */
  async lines(args: string[], input: readonly string[] = []): Promise<string[]> {
    return (await this.git(args, inputOf(input))).toString().split("\n").slice(0, -1);
  }

  async head(): Promise<GitHead> {
    const [commit, ref = ""] = await this.lines([
      "rev-parse",
      "HEAD^{commit}",
      "--symbolic-full-name",
      "HEAD",
      "--",
    ]).catch(() => []);
    if (commit && ref.startsWith("refs/heads/")) return { branch: ref.slice("refs/heads/".length), commit };
    // Before the first commit, or on no branch.
    return { branch: line(await this.git(["branch", "--show-current"])) || undefined, commit };
  }

  /** The commit that a branch, tag or other revision names. */
  async commitOf(revision: string): Promise<string> {
    const commit = await this.lookUp(revision);
    if (!commit) throw new UsageError(`No branch or commit is named ${revision}. \`git branch\` lists the branches.`);
    return commit;
  }

  /** Each local branch and its commit. */
  async branches(): Promise<Map<string, string>> {
    const rows = await this.lines(["for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads"]);
    return new Map(rows.map((row) => row.split(" ") as [string, string]));
  }

  /** What is tracked, and what is neither tracked nor ignored. A repository inside this one ends in a slash. */
  async workingNames(): Promise<{ name: string; submodule: boolean }[]> {
    const rows = namesIn(await this.git(["ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard"]));
    return rows.map((row) =>
      row.startsWith("?")
        ? { name: row.slice(2).replace(/\/$/, ""), submodule: row.endsWith("/") }
        : { name: row.slice(row.indexOf("\t") + 1), submodule: row.startsWith("160000", 2) },
    );
  }

  /** The file and line of the rule by which git ignores a path, if it does. */
  async ignoringRule(path: string): Promise<string | undefined> {
    const asked = ["check-ignore", "--verbose", "--no-index", "-z", "--stdin"];
    // It fails where no rule matches.
    const output = await this.git(asked, Buffer.from(`${path}\0`)).catch(() => "");
    const [source, at, pattern] = output.toString().split("\0");
    return pattern && !pattern.startsWith("!") ? `${source}:${at}` : undefined;
  }

  async contents(oids: readonly string[]): Promise<Buffer[]> {
    const output = await this.git(["cat-file", "--batch"], inputOf(oids));
    let at = 0;
    return oids.map((oid) => {
      const start = output.indexOf("\n", at) + 1;
      const size = Number(output.toString("latin1", at, start).split(" ")[2]);
      if (Number.isNaN(size)) throw new OutlastError(`Git has lost the object ${oid}. \`git fsck\` says more.`);
      at = start + size + 1;
      return output.subarray(start, start + size);
    });
  }

  private lookUp(revision: string): Promise<string | undefined> {
    const found = this.git(["rev-parse", "--quiet", "--verify", "--end-of-options", `${revision}^{commit}`]);
    return found.then(line, () => undefined);
  }
}

function inputOf(lines: readonly string[]): Buffer {
  return Buffer.from(lines.map((line) => `${line}\n`).join(""));
}
