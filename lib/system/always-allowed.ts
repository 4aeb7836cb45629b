// The commands that the user has allowed for good in a project. They are kept in the configuration folder, which no
// tool or confined command can write, and never in the project.
import { existsSync, mkdirSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute, join, relative, resolve } from "node:path";
import { parse, stringify } from "smol-toml";
import { z } from "zod";
import { type AlwaysAllowed, settingFields, type Workspace } from "#engine";
import { findCheckoutTop } from "./git.js";
import { type Home, writePrivate } from "./home.js";
import { readUserFile } from "./user-file.js";

const HEADING = "# Commands that run without asking, by project. /allow in the chat changes this file.\n\n";

const fileSchema = z.record(
  z.string().refine(isAbsolute, "must be a project's absolute path"),
  z.strictObject({ commands: z.array(z.string().trim()).default([]), patterns: settingFields.allow.default([]) }),
);

export function allowedFile({ config }: Home): string {
  return join(config, "allowed.toml");
}

interface RunFolders {
  cwd: string;
  roots: readonly string[];
  workspace?: Workspace | null;
}

/** The checkout that a run works on, or else its first folder. A worktree counts as the checkout that it was made from. */
export function projectOf(run: RunFolders): string {
  return topOf(run.workspace?.repository ?? run.roots[0] ?? run.cwd);
}

/** Where a call with this `cwd` runs, from the top of the run's checkout or worktree. */
export function folderInProject(run: RunFolders, cwd: unknown): string {
  const first = run.roots[0] ?? run.cwd;
  return relative(topOf(first), resolve(first, typeof cwd === "string" ? cwd : "."));
}

function topOf(folder: string): string {
  const top = findCheckoutTop(folder);
  // A home that is a repository of dotfiles does not make one project of all that is in it.
  return top && top !== resolve(homedir()) ? top : folder;
}

export function allowedIn(home: Home, project: string): AlwaysAllowed {
  return rulesOf(allProjects(home), project);
}

function rulesOf(projects: Record<string, AlwaysAllowed>, project: string): AlwaysAllowed {
  return projects[project] ?? { commands: [], patterns: [] };
}

export function changeAllowed(home: Home, project: string, change: (now: AlwaysAllowed) => AlwaysAllowed): void {
  const before = allProjects(home);
  const { commands, patterns } = change(rulesOf(before, project));
  const all = {
    ...before,
    [project]: { commands: [...new Set(commands)], patterns: [...new Set(patterns)] },
  };
  const kept = Object.entries(all).filter(([, rules]) => rules.commands.length + rules.patterns.length > 0);
  const path = allowedFile(home);
  mkdirSync(home.config, { recursive: true });
  // Through a link, as people keep this folder with their dotfiles.
  writePrivate(
    existsSync(path) ? realpathSync(path) : path,
    `${HEADING}${stringify(Object.fromEntries(kept)).trim()}\n`,
  );
}

function allProjects(home: Home): Record<string, AlwaysAllowed> {
  const tables = readUserFile(allowedFile(home), (text) => parse(text), fileSchema) ?? {};
  return Object.fromEntries(Object.entries(tables).map(([project, rules]) => [resolve(project), rules]));
}
