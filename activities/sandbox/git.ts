// What the sandbox must know of git, so that a command can commit but cannot leave code for the user's git to run.

import { existsSync, lstatSync, readdirSync, realpathSync, statSync } from "node:fs";
import { dirname, isAbsolute, join, resolve } from "node:path";
import { expandHome, isWithin, isWithinAny } from "#engine";
import { findCheckoutTop, foldersBetween, type GitOptions, gitWith, OFFLINE } from "../../lib/system/git.js";
import { linkedDotGit } from "../../lib/system/git-dirs.js";
import { resolveLinks } from "../tools/files/links.js";
import type { ToolContext } from "../tools/tool.js";
import { FileCache } from "./cached.js";

/** The entries of a git directory that name code for git to run, or link it to a repository or checkout. */
const CONTROLS = ["hooks", "config", "config.worktree", "commondir", "gitdir", "objects/info/alternates"];
/** The entries of a git directory by which git accepts it, and finds its settings. */
const CONSULTED = ["HEAD", "objects", "refs", "commondir", "config", "config.worktree"];

/** Keys are as git lists them: the section and the name in lower case. */
export type GitSettings = Array<{ scope: string; key: string; value: string }>;

interface GitAnswers {
  /** The repository's git directory, the checkout's own, and the hooks' folder. None if git finds no repository. */
  paths: string[];
  settings: GitSettings;
}

const answers = new FileCache<GitAnswers>("identity");
const worktreeSettings = new FileCache<string>();

/** A checkout's top folder, its repository's git directory, and its own git directory. */
export type Checkout = Record<"top" | "common" | "own", string>;

export interface GitPaths {
  /** The checkout that is opened with the root. */
  checkout?: Checkout;
  /** The paths that must stay as they are. */
  controls: string[];
  /** The git directories, with those of worktrees and submodules. */
  dirs: string[];
}

/** What git says in `root`. It is asked again when any file that it would read has changed. */
export function askGit(root: string, context: ToolContext): Promise<GitAnswers> {
  const { env, roots } = context;
  return answers.get([root, env, roots.all], async () => {
    // With --path-format, git would resolve the links on the way, which can change while its own files do not.
    const where = ["rev-parse", "--git-common-dir", "--git-dir", "--git-path", "hooks"];
    const [found, listed] = await Promise.all([
      tryGit(root, where, context, { keepHooksPath: true }),
      tryGit(root, ["config", "--list", "--show-scope", "--show-origin", "-z"], context),
    ]);
    const paths = (found?.split("\n").slice(0, 3) ?? []).map((path) => (isAbsolute(path) ? path : `${root}/${path}`));
    const entries = [...(listed ?? "").matchAll(/(\w+)\0([^\0]*)\0([^\0\n]*)(?:\n([^\0]*))?\0/g)].map(
      ([, scope = "", origin = "", key = "", value = "true"]) => ({ scope, origin, key, value }),
    );
    const value = { paths, settings: entries.map(({ origin, ...setting }) => setting) };
    const top = findCheckoutTop(root);
    // What would repair a broken repository cannot be known.
    if (listed === undefined || (top && !found)) return { value };

    const named = entries.flatMap(({ origin, key, value }) => {
      if (!origin.startsWith("file:")) return [];
      const file = resolve(top ?? root, origin.slice("file:".length));
      return /^include(if\..*)?\.path$/.test(key)
        ? [file, resolve(dirname(file), expandHome(value, roots.userHome))]
        : [file];
    });
    const above = foldersBetween(top ?? "/", root);
    const dirs = [...paths.slice(0, 2), ...above.map((folder) => join(folder, ".git"))];
    const inputs = [
      ...above.map((folder) => join(folder, "HEAD")),
      ...dirs.flatMap((dir) => [dir, ...CONSULTED.map((name) => join(dir, name))]),
      ...named,
      ...[env.GIT_CONFIG_GLOBAL, env.GIT_CONFIG_SYSTEM, "/etc/gitconfig"].flatMap((path) => path || []),
      join(roots.userHome, ".gitconfig"),
      join(env.XDG_CONFIG_HOME || join(roots.userHome, ".config"), "git/config"),
    ];
    return { value, inputs };
  });
}

export async function gitPathsOf(root: string, context: ToolContext): Promise<GitPaths> {
  const [common, own, hooks] = (await askGit(root, context)).paths.map((path) => path && resolveLinks(path));
  // `.git` is protected even if git cannot read it: one command could break the repository, and the next repair it.
  const dotGit = join(root, ".git");
  const entry = statSync(dotGit, { throwIfNoEntry: false });
  const dirs = [common, own, entry?.isDirectory() && realpathSync(dotGit)].flatMap((dir) => dir || []);
  const nested = [...new Set(dirs)].flatMap(withNested);
  const controls = nested.flatMap((dir) => CONTROLS.map((name) => join(dir, name)));
  if (entry?.isFile()) controls.push(dotGit);
  // Checkpoints take a change to this file for the loss of the repository, which the sandbox puts back.
  controls.push(...nested.map((dir) => join(dir, "description")).filter((path) => existsSync(path)));
  const submodules = nested.filter((dir) => dir.includes("/modules/"));
  controls.push(...(await Promise.all(submodules.map((dir) => pointerTo(dir, context)))).flat());
  if (hooks) controls.push(hooks);
  const top = findCheckoutTop(root);
  const found = top && common && own ? { top, common, own } : undefined;
  return {
    checkout: found && (await canOpenCheckout(found, context)) ? found : undefined,
    controls: [...new Set(controls)],
    dirs: nested,
  };
}

/** A command can write a `.git` that names any repository, so one outside the roots must name this checkout in turn. */
async function canOpenCheckout({ top, common, own }: Checkout, context: ToolContext): Promise<boolean> {
  const { roots, run, notice } = context;
  // A repository of dotfiles would open the whole home folder.
  if (!isWithinAny(roots.all, top)) return run.spec.read_outside || !isWithin(top, roots.userHome);
  if (isWithinAny(roots.all, common)) return true;
  const dotGit = join(top, ".git");
  const isLinked = dirname(own) === join(common, "worktrees") && linkedDotGit(own) === dotGit;
  if (isLinked || (own === common && (await pointerTo(own, context)).includes(dotGit))) return true;
  await notice(
    `git ${common}`,
    `${dotGit} names ${common}, which is closed to commands. Open it with --root if they need git.`,
  );
  return false;
}

/** The `.git` file of a submodule that is checked out. Rewritten, it could name a git directory with other hooks. */
async function pointerTo(gitDir: string, context: ToolContext): Promise<string[]> {
  const file = join(gitDir, "config");
  const named = await worktreeSettings.get([file], async () => {
    const value = await tryGit("/", ["config", "--file", file, "core.worktree"], context, { allow: 1 });
    return { value: value ?? "", inputs: value === undefined ? undefined : [file] };
  });
  const checkout = named.slice(0, -1);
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

/** Undefined if git fails. This runs unconfined, in a repository that a confined command may have made. */
export function tryGit(
  cwd: string,
  args: string[],
  { env, roots }: ToolContext,
  options?: GitOptions,
): Promise<string | undefined> {
  const variables = { ...env, ...OFFLINE };
  return gitWith(env)(cwd, args, { variables, roots: roots.all, ...options }).then(String, () => undefined);
}
