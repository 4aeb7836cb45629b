// The files that a set-up made in a worktree. While they are untouched they are nobody's work, and can be made again.

import { existsSync, lstatSync, mkdirSync, readdirSync, type Stats, writeFileSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { isWithin, type Variables } from "#engine";
import { foldersBetween, gitWith, namesIn, pathOf } from "./git.js";
import { linkedGitDir, ownGitDir } from "./git-dirs.js";
import { readJson, writePrivate } from "./home.js";
import { refsFolder } from "./private-refs.js";
import { readSmallFile } from "./user-file.js";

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

/** The virtual environment that the worktree's set-up made. One that an agent made could stand in for the gate's programs. */
export function venvOfSetup(worktree: string): string | undefined {
  const own = linkedGitDir(worktree);
  const venv = own && readSmallFile(venvPath(own));
  return venv && isWithin(worktree, venv) && isVenv(venv) ? venv : undefined;
}

function venvPath(own: string): string {
  return join(refsFolder(own), "venv");
}

function isVenv(folder: string): boolean {
  return existsSync(join(folder, "pyvenv.cfg"));
}

export class SetupFiles {
  /** `root` is the folder of the worktree that the set-up starts in. */
  constructor(
    private readonly worktree: string,
    private readonly root: string,
    private readonly env: Variables,
  ) {}

  /** Without it, no files are recorded. */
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
    this.noteVenv(own);
    const ignoring = await this.ignoreInstalled();
    const record = readJson<SetupRecord>(recordPath(own));
    if (!record) return;
    const before = new Set(record.before);
    const made = (await this.list()).flatMap((name): SetupRecord["made"] => {
      const found = !before.has(name) && lstatSync(pathOf(this.worktree, name), { throwIfNoEntry: false });
      return found && found.mtimeMs <= endedAt ? [[name, stampOf(found)]] : [];
    });
    const all = new Map([...record.made, ...made, ...ignoring]);
    writePrivate(recordPath(own), JSON.stringify({ ...record, made: [...all] } satisfies SetupRecord));
  }

  /** The nearest to the root, above it or else just under it. */
  private noteVenv(own: string): void {
    const under = readdirSync(this.root).map((name) => join(this.root, name));
    const folders = [...foldersBetween(this.worktree, this.root).reverse(), ...under];
    const venv = folders.flatMap((folder) => [join(folder, ".venv"), join(folder, "venv")]).find(isVenv);
    if (!venv) return;
    mkdirSync(refsFolder(own), { recursive: true });
    writePrivate(venvPath(own), venv);
  }

  /** A project need not ignore a folder that its users do not make, and `git add --all` would commit it. */
  private async ignoreInstalled(): Promise<SetupRecord["made"]> {
    const untracked = namesIn(await this.git(["ls-files", "-z", "--others", "--exclude-standard", "--directory"]));
    return untracked
      .filter((name) => /(^|\/)(\.?venv|node_modules)\/$/.test(name))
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

  private gitDirectory(): Promise<string> {
    return ownGitDir(gitWith(this.env), this.worktree);
  }

  /** Every file and link. What cannot be listed is not recorded, and so counts as someone's work. */
  private async list(): Promise<string[]> {
    const names: string[] = [];
    const folders = [""];
    for (const folder of folders) {
      const options = { withFileTypes: true, encoding: "buffer" } as const;
      for (const entry of await readdir(pathOf(this.worktree, folder), options).catch(() => [])) {
        const name = folder + entry.name.toString("latin1");
        if (entry.isDirectory()) folders.push(`${name}/`);
        else names.push(name);
      }
    }
    return names;
  }
}
