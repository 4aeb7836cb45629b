import { dirname } from "node:path";
import { execa } from "execa";
import { z } from "zod";
import { ToolError } from "../../../lib/engine/errors.js";
import type { Variables } from "../../../lib/engine/models.js";
import { oneLine } from "../../../lib/engine/text.js";
import { pathOutside } from "../../../lib/system/programs.js";
import { isFolder } from "../files/roots.js";
import type { ToolContext } from "../tool.js";

const TIMEOUT_MS = 30_000;
const MOST_BYTES = 8_000_000;

/** Reads are neither approved nor confined, so they start no program that a repository names, and write nothing. */
const INERT: Array<[string, string]> = [
  ["core.fsmonitor", "false"],
  ["core.hooksPath", "/dev/null"],
  ["log.showSignature", "false"],
  ["diff.autoRefreshIndex", "false"],
  ["status.submoduleSummary", "false"],
  ["color.ui", "false"],
  ["color.status", "false"],
  ["core.quotePath", "false"],
];
const DRIVERS = "^(filter\\..*\\.(clean|smudge|process|required)|merge\\..*\\.driver)$";
/** With no protocol allowed, a partial clone cannot fetch what it lacks. */
const QUIET = { GIT_OPTIONAL_LOCKS: "0", GIT_NO_LAZY_FETCH: "1", GIT_ALLOW_PROTOCOL: "", LC_ALL: "C" };

export const gitText = z
  .string()
  .max(10_000)
  .refine((text) => !text.includes("\0"), "Must not hold a NUL character");

export const revision = gitText.min(1).refine((text) => !text.startsWith("-"), "Must not start with -");

/** Git is told which repository by the folder alone, even in a run that was started from a hook. */
export function withoutRepository(env: Variables): Variables {
  const local =
    /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|OBJECT_DIRECTORY|CONFIG|CONFIG_PARAMETERS|\w+_PATHSPECS)$/;
  return Object.fromEntries(Object.entries(env).filter(([name]) => !local.test(name)));
}

/** A git repository, for reading. */
export class Repository {
  private readonly settings = [...INERT];

  private constructor(
    public top: string,
    /** The file or folder that the model named. */
    readonly target: string,
    private readonly context: ToolContext,
  ) {}

  /** The one that holds `path`. Its top must be open, since git tells of all that is under it. */
  static async at(path: string | undefined, context: ToolContext): Promise<Repository> {
    const target = context.roots.readable(path || ".");
    let folder = target;
    while (!isFolder(folder)) folder = dirname(folder);

    const repository = new Repository(folder, target, context);
    repository.top = context.roots.readable(await repository.read(["rev-parse", "--show-toplevel"]));
    const drivers = await repository.read(["config", "-z", "--name-only", "--get-regexp", DRIVERS], { allow: 1 });
    for (const key of drivers.split("\0").filter(Boolean))
      repository.settings.push([key, key.startsWith("merge.") ? "git merge-file %A %O %B" : ""]);
    return repository;
  }

  /** Git's output. An exit status over `allow` is a `ToolError`. */
  async read(args: string[], { allow = 0, env = {} }: { allow?: number; env?: Variables } = {}): Promise<string> {
    const inherited = withoutRepository(this.context.env);
    const PATH = pathOutside(this.context.roots.all, inherited);
    const first = Number(inherited.GIT_CONFIG_COUNT ?? 0);
    // As variables, since `-c` cannot spell a driver whose name holds an equals sign.
    const settings = this.settings.flatMap(([key, value], index) => [
      [`GIT_CONFIG_KEY_${first + index}`, key],
      [`GIT_CONFIG_VALUE_${first + index}`, value],
    ]);
    const count = { GIT_CONFIG_COUNT: String(first + this.settings.length) };
    const result = await execa("git", args, {
      cwd: this.top,
      env: { ...inherited, PATH, ...QUIET, ...Object.fromEntries(settings), ...count, ...env },
      extendEnv: false,
      reject: false,
      stdin: "ignore",
      timeout: TIMEOUT_MS,
      maxBuffer: MOST_BYTES,
      cancelSignal: this.context.signal,
    });
    if (result.isMaxBuffer) throw new ToolError("Git's answer is over 8 MB. Give a narrower path.");
    if ((result.exitCode ?? Infinity) <= allow) return result.stdout;
    throw new ToolError(`git ${args[0]} failed: ${oneLine(result.stderr || (result.shortMessage ?? ""), 500)}`);
  }
}
