import { existsSync, lstatSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { codeOf, messageOf, OutlastError, type Variables } from "#engine";
import { isProgram } from "../../system/programs.js";
import { Repository } from "../store/repository.js";
import { callTo, launcherIn, writeLauncher } from "./launcher.js";

export interface HookChanges {
  changed: string[];
  /** Files that were left as they are. The graph is right without them. */
  skipped: Array<{ path: string; reason: string }>;
}

type Change = [path: string, apply: (path: string) => unknown];

export async function installHooks(
  repository: Repository,
  { git = true, claude = true, gateReads = false } = {},
): Promise<HookChanges> {
  if (git || claude) writeLauncher(repository);
  const changes: Change[] = [];
  if (git) {
    const { folders, generated } = await hookFolders(repository);
    // A block that was put there would run the update twice, until husky dropped it.
    if (generated) applyEach(hooksIn(generated).map((path) => [path, removeGitHook]));
    for (const folder of folders)
      changes.push(...hooksIn(folder.path).map((path): Change => [path, () => installGitHook(path, folder.husky)]));
  }
  if (claude) {
    const { installClaudeHooks } = await import("./settings.js");
    changes.push([settingsIn(repository), (path) => installClaudeHooks(path, gateReads)]);
  }
  return applyEach(changes);
}

/** Opens no database, so it also works where that is damaged. */
export async function removeHooks(cwd: string, env: Variables = process.env): Promise<HookChanges> {
  const repository = await Repository.find(cwd, env);
  const { folders, generated = [] } = await hookFolders(repository);
  // They may have been installed before `core.hooksPath` was set.
  const usual = [join(repository.commonDir, "hooks"), join(repository.root, HUSKY)];
  const all = new Set([folders.map(({ path }) => path), generated, usual].flat());
  const paths = [...all].flatMap(hooksIn).filter((path) => existsSync(path));
  const { removeClaudeHooks } = await import("./settings.js");
  rmSync(launcherIn(repository), { force: true });
  return applyEach([
    ...paths.map((path): Change => [path, removeGitHook]),
    [settingsIn(repository), removeClaudeHooks],
  ]);
}

function settingsIn({ root }: Repository): string {
  return join(root, ".claude", "settings.json");
}

function applyEach(changes: readonly Change[]): HookChanges {
  const result: HookChanges = { changed: [], skipped: [] };
  for (const [path, apply] of changes) {
    try {
      if (apply(path) !== false) result.changed.push(path);
    } catch (error) {
      if (!(error instanceof OutlastError || codeOf(error))) throw error;
      result.skipped.push({ path, reason: messageOf(error) });
    }
  }
  return result;
}

const GIT_HOOKS = ["post-commit", "post-checkout", "post-merge", "post-rewrite"] as const;

const START = "# >>> outlast graph >>>";
const END = "# <<< outlast graph <<<";
const BLOCK = new RegExp(`^${START}\r?\n.*?^${END}\r?\n`, "ms");
/** Marks a file that holds nothing of the user's. */
const HEADER = "#!/bin/sh\n# Made by `outlast graph init`.\n";
const HUSKY = ".husky";
const SET_ASIDE = ".before-outlast";
const CHAIN = `exec "$0${SET_ASIDE}" "$@"\n`;
const SHELL = /^#![^\r\n]*\b(ba|da|z|k)?sh\b[^\r\n]*\n/;
const READS_OWN_NAME = /\$0|\$\{0|argv\[[01]\]|PROGRAM_NAME|BASH_SOURCE/;

interface HookFolders {
  /** Where the hooks belong. Husky runs its hooks with `sh`, so they need no first line and no permission to execute. */
  folders: { path: string; husky: boolean }[];
  /** The folder that husky writes again at each install. Its hooks only call those in the folder above. */
  generated?: string;
}

async function hookFolders(repository: Repository): Promise<HookFolders> {
  const output = await repository.git(["config", "-z", "--type=path", "--get-all", "core.hooksPath"]);
  // The last value is our own, which turns hooks off for the git commands that we run.
  const configured = output.toString().split("\0").slice(0, -2).at(-1);
  const path = configured ? resolve(repository.root, configured) : resolve(repository.commonDir, "hooks");
  if (basename(path) === "_" && (basename(dirname(path)) === HUSKY || existsSync(join(path, "husky.sh"))))
    return { folders: [{ path: dirname(path), husky: true }], generated: path };
  // In a fresh clone, husky's first install is still to turn git away from its usual folder.
  const coming = join(repository.root, HUSKY);
  const husky = !configured && existsSync(coming) ? [{ path: coming, husky: true }] : [];
  return { folders: [{ path, husky: false }, ...husky] };
}

function hooksIn(folder: string): string[] {
  return GIT_HOOKS.map((name) => join(folder, name));
}

/** Latin-1 keeps every byte of the user's script as it was. */
function installGitHook(path: string, husky: boolean): void {
  const block = `${START}\n${callTo(basename(path))}\n${END}\n`;
  const stat = lstatSync(path, { throwIfNoEntry: false });
  if (!stat) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, HEADER + block, { mode: 0o755 });
    return;
  }
  const text = stat.isFile() || isProgram(path) ? readFileSync(path, "latin1") : "";
  const isShell = stat.isFile() && (SHELL.test(text) || (husky && !text.startsWith("#!")));
  if (!(husky && isShell) && !isProgram(path))
    throw new OutlastError("it is not executable, and making it so would turn it on");

  if (isShell) {
    const top = SHELL.exec(text)?.[0] ?? "";
    // At the top, since the script may end in `exit` or `exec`, and its last status is the hook's.
    const withBlock = BLOCK.test(text) ? text.replace(BLOCK, () => block) : top + block + text.slice(top.length);
    writeFileSync(path, withBlock, "latin1");
    return;
  }
  if (READS_OWN_NAME.test(text)) throw new OutlastError("it cannot be edited, and may depend on its own name");
  if (lstatSync(path + SET_ASIDE, { throwIfNoEntry: false }))
    throw new OutlastError(`${path}${SET_ASIDE} is in the way`);
  renameSync(path, path + SET_ASIDE);
  writeFileSync(path, HEADER + block + CHAIN, { mode: 0o755 });
}

/** Returns whether there was anything to remove. */
function removeGitHook(path: string): boolean {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isFile()) return false;
  const text = readFileSync(path, "latin1");
  if (!BLOCK.test(text)) return false;
  const rest = text.replace(BLOCK, "");
  if (rest === HEADER) rmSync(path);
  else if (rest === HEADER + CHAIN) renameSync(path + SET_ASIDE, path);
  else writeFileSync(path, rest, "latin1");
  return true;
}
