// The files that a set-up made in a worktree. While they are untouched they are nobody's work, and can be made again.

import { lstatSync, mkdirSync, readdirSync, type Stats, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as breathe } from "node:timers/promises";
import type { Variables } from "#engine";
import { gitWith, line, namesIn, pathOf } from "./git.js";
import { readJson, writePrivate } from "./home.js";
import { refsFolder } from "./private-refs.js";

/** Names are in Latin-1. */
interface SetupRecord {
  /** What the worktree held when the last set-up began, besides what earlier ones made. */
  before: string[];
  made: Array<[name: string, stamp: string]>;
}

/** Not the time of the last change of state, which moves when another worktree links to the same cached file. */
function stampOf({ ino, size, mtimeMs }: Stats): string {
  return `${ino} ${size} ${mtimeMs}`;
}

/** `own` is the worktree's git directory. */
function recordPath(own: string): string {
  return join(refsFolder(own), "set-up.json");
}

/** Tells whether a file is as a set-up left it. */
export function madeBySetup(own: string, worktree: string): (name: string) => boolean {
  const made = new Map(readJson<SetupRecord>(recordPath(own))?.made);
  return (name) => made.has(name) && made.get(name) === stampOf(lstatSync(pathOf(worktree, name)));
}

export class SetupFiles {
  constructor(
    private readonly worktree: string,
    private readonly env: Variables,
  ) {}

  async noteStart(): Promise<void> {
    const own = await this.gitDirectory();
    const isMade = madeBySetup(own, this.worktree);
    const before = (await this.list()).filter((name) => !isMade(name));
    mkdirSync(refsFolder(own), { recursive: true });
    writePrivate(recordPath(own), JSON.stringify({ before, made: [] } satisfies SetupRecord));
  }

  /** What was written after `endedAt` is someone else's. It can be called again. */
  async noteEnd(endedAt: number): Promise<void> {
    const own = await this.gitDirectory();
    const record = readJson<SetupRecord>(recordPath(own));
    if (!record) return;
    const before = new Set(record.before);
    const made = (await this.list()).flatMap((name): SetupRecord["made"] => {
      const found = !before.has(name) && lstatSync(pathOf(this.worktree, name), { throwIfNoEntry: false });
      return found && found.mtimeMs <= endedAt ? [[name, stampOf(found)]] : [];
    });
    const all = new Map([...record.made, ...made, ...(await this.ignoreInstalled())]);
    writePrivate(recordPath(own), JSON.stringify({ ...record, made: [...all] } satisfies SetupRecord));
  }

  /** A project need not ignore a folder that its users do not make, and `git add --all` would commit it. */
  private async ignoreInstalled(): Promise<SetupRecord["made"]> {
    const untracked = namesIn(await this.git(["ls-files", "-z", "--others", "--exclude-standard", "--directory"]));
    return untracked
      .filter((name) => /(^|\/)(\.venv|node_modules)\/$/.test(name))
      .flatMap((folder): SetupRecord["made"] => {
        const name = `${folder}.gitignore`;
        const path = pathOf(this.worktree, name);
        if (lstatSync(path, { throwIfNoEntry: false })) return [];
        writeFileSync(path, "*\n", { flag: "wx" });
        return [[name, stampOf(lstatSync(path))]];
      });
  }

  private git(args: string[]): Promise<Buffer> {
    return gitWith(this.env)(this.worktree, args);
  }

  private async gitDirectory(): Promise<string> {
    return line(await this.git(["rev-parse", "--absolute-git-dir"]));
  }

  /** Every file and link. It gives way between folders, so that heartbeats go on. */
  private async list(): Promise<string[]> {
    const names: string[] = [];
    const folders = [""];
    for (const folder of folders) {
      for (const entry of readdirSync(pathOf(this.worktree, folder), { withFileTypes: true, encoding: "buffer" })) {
        const name = folder + entry.name.toString("latin1");
        if (entry.isDirectory()) folders.push(`${name}/`);
        else names.push(name);
      }
      await breathe();
    }
    return names;
  }
}
