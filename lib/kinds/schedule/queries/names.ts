// A schedule's name is unique within its repository. Outside a repository, a folder stands for one.

import { existsSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import { OutlastError, UsageError } from "#engine";
import { findCheckoutTop } from "../../../system/git.js";
import { type Definition, folderOf } from "../model.js";

/** Where a name was typed. With a `root`, no other repository can be meant. */
export interface Asking {
  cwd: string;
  root?: string;
}

/** A folder that is gone stands for itself, and not for a repository that it was in. */
export function repositoryAt(folder: string): string {
  if (!existsSync(folder)) return folder;
  const real = realpathSync.native(folder);
  return findCheckoutTop(real) ?? real;
}

export function repositoryOf(schedule: Pick<Definition, "repository" | "task" | "spec">): string {
  const { repository, task } = schedule;
  return repository ?? (task.kind === "scan" ? task.setup.repository : repositoryAt(folderOf(schedule)));
}

export function repositoryAsked({ cwd, root = "." }: Asking): string {
  return repositoryAt(resolve(cwd, root));
}

/** Which of the `repositories` that have a schedule `name` is meant: the asker's own, or else the only one. */
export function repositoryMeant(name: string, repositories: readonly string[], asking: Asking): string | undefined {
  const own = repositoryAsked(asking);
  if (repositories.includes(own)) return own;
  if (asking.root !== undefined) return undefined;
  const all = [...new Set(repositories)].sort();
  if (all.length <= 1) return all[0];
  const choices = all.map((repository) => `\n  ${repository}`).join("");
  throw new UsageError(`${all.length} repositories have a schedule ${name}. Choose one with --root:${choices}`);
}

/** Undefined if none of the `schedules` has the name. */
export function scheduleMeant<Stored extends Definition>(
  name: string,
  schedules: readonly Stored[],
  asking: Asking,
): Stored | undefined {
  const named = schedules.filter((schedule) => schedule.name === name);
  if (named.length === 0) return undefined;
  const repositories = named.map(repositoryOf);
  const meant = repositoryMeant(name, repositories, asking);
  if (meant) return named[repositories.indexOf(meant)];
  throw new OutlastError(
    `${repositoryAsked(asking)} has no schedule ${name}. There is one in ${repositories.join(" and in ")}.`,
  );
}

/** Whether the asker is in a git repository that the schedule neither belongs to nor was added from. */
export function isAnothers(schedule: Definition, asking: Asking): boolean {
  const own = asking.root === undefined && findCheckoutTop(asking.cwd);
  return Boolean(own) && own !== repositoryOf(schedule) && own !== repositoryAt(schedule.spec.cwd);
}
