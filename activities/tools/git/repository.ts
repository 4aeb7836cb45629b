import { dirname } from "node:path";
import { z } from "zod";
import { oneLine, ToolError, type Variables } from "#engine";
import { configVariables, GitError, gitWith, line, OFFLINE } from "../../../lib/system/git.js";
import { isFolder } from "../../../lib/system/home.js";
import type { ToolContext } from "../tool.js";

type GitContext = Pick<ToolContext, "roots" | "env" | "signal">;

const TIMEOUT_MS = 30_000;
const MAX_BYTES = 8_000_000;

/** Reads are neither approved nor confined, so they start no program that a repository names, and write nothing. */
const SAFE_SETTINGS: Array<[string, string]> = [
  ["log.showSignature", "false"],
  ["diff.autoRefreshIndex", "false"],
  ["status.submoduleSummary", "false"],
  ["color.ui", "false"],
  ["color.status", "false"],
  ["core.quotePath", "false"],
];
const DRIVERS = "^(filter\\..*\\.(clean|smudge|process|required)|merge\\..*\\.driver)$";
const QUIET = { GIT_OPTIONAL_LOCKS: "0", GIT_NO_LAZY_FETCH: "1", LC_ALL: "C", ...OFFLINE };

export const gitText = z
  .string()
  .max(10_000)
  .refine((text) => !text.includes("\0"), "Must not hold a NUL character");

export const revision = gitText.min(1).refine((text) => !text.startsWith("-"), "Must not start with -");

/** Makes git find the repository from the folder alone, even in a run that was started from a git hook. */
export function withoutRepository(env: Variables): Variables {
  const local =
    /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|OBJECT_DIRECTORY|CONFIG|CONFIG_PARAMETERS|\w+_PATHSPECS)$/;
  return Object.fromEntries(Object.entries(env).filter(([name]) => !local.test(name)));
}

export class ReadOnlyRepository {
  private readonly settings = [...SAFE_SETTINGS];

  private constructor(
    public top: string,
    /** The file or folder that the model named. */
    private readonly target: string,
    private readonly context: GitContext,
  ) {}

  /** The repository that holds `path`. Its top must be readable, because git reports on everything under it. */
  static async at(path: string | undefined, context: GitContext): Promise<ReadOnlyRepository> {
    const target = context.roots.readable(path || ".");
    let folder = target;
    while (!isFolder(folder)) folder = dirname(folder);

    const repository = new ReadOnlyRepository(folder, target, context);
    repository.top = context.roots.readable(await repository.read(["rev-parse", "--show-toplevel"]));
    const drivers = await repository.read(["config", "-z", "--name-only", "--get-regexp", DRIVERS], { allow: 1 });
    for (const key of drivers.split("\0").filter(Boolean))
      repository.settings.push([key, key.startsWith("merge.") ? "git merge-file %A %O %B" : ""]);
    return repository;
  }

  /** The last arguments of a command, which limit it to the target. */
  get pathspec(): string[] {
    return this.top === this.target ? ["--"] : ["--", `:(literal)${this.target}`];
  }

  /** Git's output. An exit status over `allow` is a `ToolError`. */
  async read(args: string[], { allow = 0, env = {} }: { allow?: number; env?: Variables } = {}): Promise<string> {
    const inherited = withoutRepository(this.context.env);
    const variables = { ...inherited, ...QUIET, ...configVariables(this.settings, inherited), ...env };
    const { roots, signal } = this.context;
    const options = { variables, roots: roots.all, allow, timeout: TIMEOUT_MS, maxBuffer: MAX_BYTES, signal };
    return gitWith(inherited)(this.top, args, options).then(line, (error) => {
      if (!(error instanceof GitError)) throw error;
      if (error.code === "ENOBUFS") throw new ToolError("Git's answer is over 8 MB. Give a narrower path.");
      throw new ToolError(`git ${args[0]} failed: ${oneLine(error.detail, 500)}`);
    });
  }
}
