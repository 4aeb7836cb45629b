import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { codeOf, messageOf, OutlastError } from "../../engine/errors.js";
import type { Variables } from "../../engine/models.js";
import { Repository } from "../store/repository.js";
import { GIT_HOOKS, gitHooks, installGitHook, removeGitHook } from "./git.js";
import { launcherIn, writeLauncher } from "./launcher.js";
import { installClaudeHooks, removeClaudeHooks } from "./settings.js";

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
  const changes = git ? (await gitHooks(repository)).map((path): Change => [path, installGitHook]) : [];
  if (claude) changes.push([settingsIn(repository), (path) => installClaudeHooks(path, gateReads)]);
  return applyEach(changes);
}

/** Opens no database, so it also works where that is damaged. */
export async function removeHooks(cwd: string, env: Variables = process.env): Promise<HookChanges> {
  const repository = await Repository.find(cwd, env);
  // They may have been installed before `core.hooksPath` was set.
  const usual = GIT_HOOKS.map((name) => join(repository.commonDir, "hooks", name));
  const paths = [...new Set([...(await gitHooks(repository)), ...usual])].filter((path) => existsSync(path));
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
