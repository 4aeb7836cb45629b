// Copies of some of a folder's files, to put back from. This runs unconfined while commands write in the folder, so it
// follows no link there, not even one that appears between two of its steps.

import { randomUUID } from "node:crypto";
import {
  chmodSync,
  closeSync,
  constants,
  fchmodSync,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  type Stats,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import { codeOf } from "#engine";
import { statKey } from "../../lib/system/stat-key.js";

const { O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_RDONLY } = constants;
const IS_LINUX = process.platform === "linux";
/** macOS's O_NOFOLLOW_ANY refuses a link in any part of a path. */
const NO_LINKS = IS_LINUX ? O_NOFOLLOW : 0x20000000;
const UNREACHABLE = ["ENOENT", "ENOTDIR", "ELOOP", "EACCES", "ENXIO"];

export class Mirror {
  /** Each copied file's `statKey`, as it was when its bytes were last seen to be the copy's. */
  readonly copied = new Map<string, string | undefined>();

  /** Both are real paths. */
  constructor(
    private readonly original: string,
    private readonly copy: string,
  ) {}

  /** An empty file is one that a command is about to write, or has just emptied, so it replaces no copy. */
  save(name: string): void {
    if (this.isUnchanged(name)) return;
    const file = this.read(name);
    if (!file || (file.bytes.length === 0 && this.copied.has(name))) return;
    const path = join(this.copy, name);
    if (!this.copied.has(name)) this.makeRoomFor(name);
    writeFileSync(`${path}.lock`, file.bytes, { mode: file.mode });
    renameSync(`${path}.lock`, path);
    this.copied.set(name, file.key);
  }

  forget(name: string): void {
    rmSync(join(this.copy, name), { force: true });
    this.copied.delete(name);
  }

  differs(name: string): boolean {
    if (this.isUnchanged(name)) return false;
    const file = this.read(name);
    if (!file?.bytes.equals(readFileSync(join(this.copy, name)))) return true;
    this.copied.set(name, file.key);
    return false;
  }

  putBack(name: string): void {
    const from = join(this.copy, name);
    this.makeFolder(dirname(name));
    inFolder(join(this.original, dirname(name)), (folder) => {
      const [staged, path] = [unusedName(folder), join(folder, basename(name))];
      const file = openSync(staged, constants.O_WRONLY | constants.O_CREAT | constants.O_EXCL | NO_LINKS);
      try {
        fchmodSync(file, lstatSync(from).mode);
        writeFileSync(file, readFileSync(from));
      } finally {
        closeSync(file);
      }
      if (entryAt(path)?.isDirectory()) renameSync(path, unusedName(folder));
      renameSync(staged, path);
    });
  }

  /** Removes an original. */
  remove(name: string): void {
    const unlink = (folder: string): void => unlinkSync(join(folder, basename(name)));
    unlessUnreachable(() => inFolder(join(this.original, dirname(name)), unlink));
  }

  makeFolder(name: string): void {
    if (name !== ".") this.makeFolder(dirname(name));
    const whole = join(this.original, name);
    inFolder(dirname(whole), (folder) => {
      const path = join(folder, basename(whole));
      const found = entryAt(path);
      if (found && !found.isDirectory()) unlinkSync(path);
      if (!found?.isDirectory()) mkdirSync(path);
      else if ((found.mode & 0o700) !== 0o700) chmodSync(path, found.mode | 0o700);
    });
  }

  read(name: string): { bytes: Buffer; mode: number; key?: string } | undefined {
    const began = Date.now();
    return unlessUnreachable(() =>
      inFolder(join(this.original, dirname(name)), (folder) => {
        const file = openSync(join(folder, basename(name)), O_RDONLY | O_NONBLOCK | NO_LINKS);
        try {
          const found = fstatSync(file);
          if (!found.isFile()) return undefined;
          return { bytes: readFileSync(file), mode: found.mode | 0o400, key: statKey(found, began) };
        } finally {
          closeSync(file);
        }
      }),
    );
  }

  /** A branch may take the name of a folder of branches that are gone, or the other way round. */
  private makeRoomFor(name: string): void {
    for (let above = dirname(name); above !== "."; above = dirname(above))
      if (this.copied.has(above)) this.forget(above);
    for (const inner of filesBelow(this.copy, name)) this.copied.delete(inner);
    rmSync(join(this.copy, name), { recursive: true, force: true });
    mkdirSync(join(this.copy, dirname(name)), { recursive: true });
  }

  private isUnchanged(name: string): boolean {
    const key = this.copied.get(name);
    const found = key && entryAt(`${this.original}/${name}`);
    return Boolean(found && statKey(found, Date.now()) === key);
  }
}

/** The names, from `top`, of the files below its folder `name`. */
export function filesBelow(top: string, name: string): string[] {
  const folder = `${top}/${name}`;
  const entries = entryAt(folder)?.isDirectory()
    ? unlessUnreachable(() => readdirSync(folder, { withFileTypes: true }))
    : [];
  return (entries ?? []).flatMap((entry) => {
    if (entry.isDirectory()) return filesBelow(top, `${name}/${entry.name}`);
    return entry.isFile() ? `${name}/${entry.name}` : [];
  });
}

export function entryAt(path: string): Stats | undefined {
  return unlessUnreachable(() => lstatSync(path, { throwIfNoEntry: false }));
}

/** On Linux, `act` gets a path that leads to the folder whatever is renamed meanwhile. */
function inFolder<T>(path: string, act: (folder: string) => T): T {
  const folder = openSync(path, O_RDONLY | O_DIRECTORY | NO_LINKS);
  try {
    if (!IS_LINUX) return act(path);
    const held = `/proc/self/fd/${folder}`;
    if (readlinkSync(held) !== path) throw Object.assign(new Error(`A link leads to ${path}.`), { code: "ELOOP" });
    return act(held);
  } finally {
    closeSync(folder);
  }
}

/** Git takes it for neither an object nor a ref. */
function unusedName(folder: string): string {
  return join(folder, `tmp_${randomUUID()}.lock`);
}

function unlessUnreachable<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (UNREACHABLE.includes(codeOf(error) ?? "")) return undefined;
    throw error;
  }
}
