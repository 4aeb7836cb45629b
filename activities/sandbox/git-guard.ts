// Keeps a copy of each git directory for as long as one of a runner's commands can write in it.

import { randomUUID } from "node:crypto";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { isWithinAny } from "#engine";
import { namesInFolder, privateFolder, readText } from "../../lib/system/home.js";
import { type Release, tryLock } from "../../lib/system/lock.js";
import { GitCopy } from "./git-copy.js";
import type { Confinement } from "./job.js";

/** For what is committed while a long command runs. */
const UPDATE_MS = 2000;
/** In a copy's folder. It names the git directory from before a command starts until that has been repaired. */
const IN_USE = "in-use";
const WRITE_REFUSED = /read-only file system|not permitted|insufficient permission/i;

interface Guarded {
  copy: GitCopy;
  folder: string;
  commands: number;
  /** Never called: the lock ends with this process, which is how others know that the copy is theirs to use. */
  lock?: Release;
}

export interface Guard {
  readOnly: string[];
  /** Call it when the command has ended. Gives notes for the model. */
  end(output: () => string): string[];
}

export class GitGuard {
  private readonly guarded = new Map<string, Guarded>();

  /** `onRepair` is for one that is made while the command runs. */
  begin({ repositories, writable }: Confinement, onRepair: (note: string) => void): Guard {
    if (repositories && this.guarded.size === 0) repairAfterCrash(repositories.copies);
    const all = repositories?.dirs.map((dir) => this.find(dir, isWithinAny(writable, dir), repositories.copies)) ?? [];
    for (const { copy, folder, commands } of all) {
      if (commands > 0) copy.join();
      else {
        // It is still there if the last repair failed.
        if (existsSync(join(folder, IN_USE))) copy.repair();
        copy.open();
        writeFileSync(join(folder, IN_USE), copy.gitDir);
      }
    }
    for (const each of all) each.commands++;
    const updates = setInterval(() => all.flatMap(tryUpdate).forEach(onRepair), UPDATE_MS);
    return {
      readOnly: all.flatMap(({ copy }) => copy.readOnly),
      end: (output) => {
        clearInterval(updates);
        for (const each of all) each.commands--;
        const hints = all.flatMap(({ copy }) => copy.hints);
        return [...all.flatMap(release), ...(hints.length > 0 && WRITE_REFUSED.test(output()) ? hints : [])];
      },
    };
  }

  private find(dir: string, withState: boolean, copies: string): Guarded {
    const key = `${withState} ${dir}`;
    const known = this.guarded.get(key);
    if (known) return known;
    const folder = privateFolder(privateFolder(copies), randomUUID());
    const lock = tryLock(join(folder, "lock"));
    const made = { copy: new GitCopy(dir, folder, withState), folder, commands: 0, lock };
    this.guarded.set(key, made);
    return made;
  }
}

function release({ copy, folder, commands }: Guarded): string[] {
  const notes = copy.repair();
  if (commands > 0) return notes;
  rmSync(join(folder, IN_USE), { force: true });
  copy.close();
  return notes;
}

function tryUpdate({ copy }: Guarded): string[] {
  try {
    return copy.update();
  } catch {
    // The next command's start tries again and reports the error. It must not end the commands that are running.
    return [];
  }
}

/** Call it when none of the run's commands is running. */
export async function removeGitCopies(copies: string): Promise<void> {
  repairAfterCrash(copies);
  await rm(copies, { recursive: true, force: true });
}

/** Repairs from the copies of a run's dead runners, and removes them. */
function repairAfterCrash(copies: string): void {
  for (const folder of namesInFolder(copies).map((name) => join(copies, name))) {
    const unlock = tryLock(join(folder, "lock"));
    if (!unlock) continue;
    try {
      const gitDir = readText(join(folder, IN_USE));
      if (gitDir) new GitCopy(gitDir, folder, true).repairAfterCrash();
      rmSync(folder, { recursive: true, force: true });
    } finally {
      unlock();
    }
  }
}
