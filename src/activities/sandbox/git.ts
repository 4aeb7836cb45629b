// What the sandbox must know of git, so that a command can commit but cannot leave code for the user's git to run.
import { randomUUID } from "node:crypto";
import { existsSync, lstatSync, readdirSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { execa } from "execa";
import type { Variables } from "../../core/models.js";
import { readText } from "../../store/home.js";
import type { ToolContext } from "../tools/tool.js";

/** What in a git directory names code for the user's next git command to run. */
const CONTROLS = ["hooks", "config", "config.worktree", "commondir"];

/** The directories that a commit in `root` writes to, and the paths that must stay as they are. */
export async function gitPathsOf(
  root: string,
  context: ToolContext,
): Promise<Record<"gitDirs" | "controls", string[]>> {
  const where = ["rev-parse", "--path-format=absolute", "--git-common-dir", "--git-dir", "--git-path", "hooks"];
  const [common, own, hooks] = (await git(root, where, context)).split("\n");
  // `.git` is guarded even where git cannot read it: one command could break the repository, and the next mend it.
  const dotGit = join(root, ".git");
  const entry = statSync(dotGit, { throwIfNoEntry: false });
  const dirs = [common, own, entry?.isDirectory() && realpathSync(dotGit)].flatMap((dir) => dir || []);
  const nested = [...new Set(dirs)].flatMap(withNested);
  const controls = nested.flatMap((dir) => CONTROLS.map((name) => join(dir, name)));
  if (entry?.isFile()) controls.push(dotGit);
  const submodules = nested.filter((dir) => dir.includes("/modules/"));
  controls.push(...(await Promise.all(submodules.map((dir) => pointerTo(dir, context)))).flat());
  if (hooks) controls.push(hooks);
  return { gitDirs: common ? [common] : [], controls: [...new Set(controls)] };
}

/** The `.git` file of a submodule that is checked out. Rewritten, it could name a git directory with other hooks. */
async function pointerTo(gitDir: string, context: ToolContext): Promise<string[]> {
  const checkout = await git("/", ["config", "--file", join(gitDir, "config"), "core.worktree"], context);
  const pointer = resolve(gitDir, checkout, ".git");
  return checkout && existsSync(pointer) && lstatSync(pointer).isFile() ? [pointer] : [];
}

/** A git directory, and those of its worktrees and submodules. */
function withNested(gitDir: string): string[] {
  return [gitDir, ...foldersIn(join(gitDir, "worktrees")), ...submodulesIn(join(gitDir, "modules"))];
}

/** A submodule's name is usually its path, so its git directory can lie several folders down. */
function submodulesIn(folder: string): string[] {
  return foldersIn(folder).flatMap((dir) =>
    statSync(join(dir, "config"), { throwIfNoEntry: false })?.isFile() ? withNested(dir) : submodulesIn(dir),
  );
}

function foldersIn(folder: string): string[] {
  const entries = lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()
    ? readdirSync(folder, { withFileTypes: true })
    : [];
  return entries.filter((entry) => entry.isDirectory()).map(({ name }) => join(folder, name));
}

export async function untracked(root: string, paths: string[], context: ToolContext): Promise<string[]> {
  if (paths.length === 0) return [];
  const listed = await git(root, ["--literal-pathspecs", "ls-files", "-z", "--", ...paths], context);
  const tracked = listed.split("\0").map((name) => join(root, name));
  return paths.filter((path) => !tracked.includes(path));
}

/** A hidden file looks like a device, which `git add --all` would choke on. The user's own excludes still apply. */
export async function ignoredByGit(secrets: string[], scratch: string, context: ToolContext): Promise<Variables> {
  const { env, roots } = context;
  const configured = await git(roots.first, ["config", "--path", "core.excludesFile"], context);
  const usual = configured || join(env.XDG_CONFIG_HOME || join(roots.userHome, ".config"), "git/ignore");
  const names = secrets.map((path) => basename(path).replace(/\W/gu, "\\$&"));
  const file = join(scratch, `.git-excludes-${randomUUID()}`);
  writeFileSync(file, [readText(usual), ...names].join("\n"), { flag: "wx" });
  const count = Number(env.GIT_CONFIG_COUNT ?? 0);
  return {
    GIT_CONFIG_COUNT: String(count + 1),
    [`GIT_CONFIG_KEY_${count}`]: "core.excludesFile",
    [`GIT_CONFIG_VALUE_${count}`]: file,
  };
}

/** The user's git configuration is not in a container, and git commits for nobody without a name. */
export async function gitIdentity(context: ToolContext): Promise<Variables> {
  const [name, email] = await Promise.all(
    ["user.name", "user.email"].map(
      async (key) => (await git(context.roots.first, ["config", key], context)) || undefined,
    ),
  );
  return { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email, GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email };
}

/** Empty if git fails. */
async function git(cwd: string, args: string[], { env }: ToolContext): Promise<string> {
  // This runs unconfined, in a repository that a confined command may have made.
  const { stdout, failed } = await execa("git", ["-c", "core.fsmonitor=false", ...args], {
    cwd,
    env,
    extendEnv: false,
    reject: false,
    stdin: "ignore",
  });
  return failed ? "" : stdout;
}
