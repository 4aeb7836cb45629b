// To commit, a command must be able to write in the git directory, and so to delete what is there. Large objects are
// therefore made read-only, and the rest is copied out of its reach and put back. A folder of new objects over a
// read-only one would need no copy, but the user's own git would then see refs to objects that it cannot find.

import { closeSync, existsSync, fstatSync, openSync } from "node:fs";
import { join } from "node:path";
import { plural, sumBy } from "#engine";
import { namesInFolder } from "../../lib/system/home.js";
import { entryAt, filesBelow, Mirror } from "./mirror.js";

/** Their files never change. */
const STORES = ["objects", "lfs/objects"];
const OBJECT =
  /^objects\/(?:[0-9a-f]{2}\/[0-9a-f]{38,62}|pack\/\w+-\w+\.(?:pack|idx|rev|promisor))$|^lfs\/.*\/[0-9a-f]{64}$/;
/** What names the objects. Git itself changes these, so they are put back only if the directory is broken. */
const STATE_FILE = /^(?:HEAD|index|sharedindex\.[0-9a-f]+|packed-refs|shallow)$/;
/** Without `info`, the files that the user has excluded would be added by the next `git add`. */
const STATE_FOLDERS = ["refs", "reftable", "logs", "info"];
const VALID_HEAD = /^(ref: refs\/|[0-9a-f]{40})/;
/** For an `rm` to finish, which would otherwise go on to delete what has been put back. */
const BREAKING_MS = 1500;

export const LARGE_BYTES = 1_000_000;
/** Each is a mount, and slows the start of every command. */
const MAX_READ_ONLY = 24;
/** A store with more than this to copy is read-only as a whole. */
const MAX_COPIED_BYTES = 500_000_000;

export class GitCopy {
  private readonly objects: Mirror;
  private readonly state: Mirror;
  private readonly large = new Set<string>();
  private readonly closedStores = new Set<string>();
  /** Held while a command runs. A folder that is made again could otherwise get the same inode number. */
  private held: { top?: number; refs?: number } = {};
  private hadReftable = false;
  private brokenSince: number | undefined;

  /** Without `withState`, commands cannot write the refs. */
  constructor(
    readonly gitDir: string,
    private readonly folder: string,
    private readonly withState: boolean,
  ) {
    this.objects = new Mirror(gitDir, join(folder, "fixed"));
    this.state = new Mirror(gitDir, join(folder, "state"));
  }

  get readOnly(): string[] {
    return [...this.closedStores, ...this.large].map((name) => join(this.gitDir, name));
  }

  /** For a command that failed to write. */
  get hints(): string[] {
    const way = (store: string): string => (store === "objects" ? "run `git gc`, or " : "");
    return [...this.closedStores].map(
      (store) =>
        `${join(this.gitDir, store)} is too large for the sandbox to keep a copy of, so it is read-only. The user can ${way(store)}commit the files.`,
    );
  }

  /** Call it while no command runs, when whatever is gone was removed by the user. */
  open(): void {
    this.hold();
    // Git never removes this one, but the user may have.
    if (!entryAt(join(this.gitDir, "packed-refs"))) this.state.forget("packed-refs");
    this.forgetStateExcept(this.saveState());
    const present = new Set(this.saveObjects(false));
    for (const name of this.objects.copied.keys()) if (!present.has(name)) this.objects.forget(name);
    for (const name of this.large) if (!present.has(name)) this.large.delete(name);
  }

  /** For a command that starts while others run. An object that is gone may have been deleted by one of them. */
  join(): void {
    if (this.wasReplaced()) {
      this.open();
      return;
    }
    const state = this.saveState();
    if (!this.isBroken()) this.forgetStateExcept(state);
    this.saveObjects(true);
  }

  close(): void {
    for (const folder of Object.values(this.held)) if (folder !== undefined) closeSync(folder);
    this.held = {};
  }

  /** While a command runs, copies what has been added, and repairs a directory that stays broken. Gives notes. */
  update(): string[] {
    if (this.wasReplaced()) return [];
    this.saveState();
    this.saveObjects(true);
    this.brokenSince = this.isBroken() ? (this.brokenSince ?? performance.now()) : undefined;
    return this.brokenSince && performance.now() - this.brokenSince > BREAKING_MS ? this.repair() : [];
  }

  /** Gives notes for the model. */
  repair(): string[] {
    if (this.wasReplaced()) return [];
    const lost = [...this.objects.copied.keys()].filter((name) => this.objects.differs(name));
    return this.putBack(lost, [...this.state.copied.keys()]);
  }

  /** For the copy of a runner that died. A power cut may have emptied its files, so only what is missing is put back. */
  repairAfterCrash(): void {
    if (!this.isInUse()) return;
    const whole = (part: string, names: (top: string) => string[]): string[] =>
      names(join(this.folder, part)).filter((name) => entryAt(join(this.folder, part, name))?.size);
    const objects = whole("fixed", (top) => STORES.flatMap((store) => filesBelow(top, store)));
    const lost = objects.filter((name) => OBJECT.test(name) && !entryAt(join(this.gitDir, name)));
    this.putBack(
      lost,
      whole("state", (top) => this.stateNames(top)),
    );
  }

  private putBack(lost: string[], state: string[]): string[] {
    const packOf = (name: string): string => name.replace(/\.(idx|rev|promisor)$/, ".pack");
    const isLost = new Set(lost);
    // If a read-only pack is gone, the user has repacked. A pack's index goes last, since git finds it by that.
    const objects = lost
      .filter((name) => isLost.has(packOf(name)) || entryAt(join(this.gitDir, packOf(name))))
      .sort((a, b) => Number(a.endsWith(".idx")) - Number(b.endsWith(".idx")));
    for (const name of objects) this.objects.putBack(name);
    if (!state.includes("HEAD") || !this.isBroken())
      return objects.length > 0 ? [`The sandbox put back ${plural(objects.length, "file")} of git's objects.`] : [];

    if (this.isRepository()) for (const name of ["objects", "refs"]) this.state.makeFolder(name);
    // A cache, which may be damaged too.
    this.state.remove("objects/info/commit-graph");
    const wanted = new Set(state);
    for (const name of this.stateNames(this.gitDir)) if (!wanted.has(name)) this.state.remove(name);
    // HEAD goes last, so that a crash here leaves the directory broken, to be repaired again.
    for (const name of [...state.filter((each) => each !== "HEAD"), "HEAD"]) this.state.putBack(name);
    this.hold();
    return [`The command broke ${this.gitDir}, so the sandbox put its history, branches and index back as they were.`];
  }

  /** Gives the names that the directory has now. */
  private saveState(): string[] {
    const names = this.isBroken() ? [] : this.stateNames(this.gitDir);
    for (const name of names) this.state.save(name);
    return names;
  }

  /** A loose ref's old copy would override the packed ref, and an emptied reflog's would name pruned commits. */
  private forgetStateExcept(names: string[]): void {
    const present = new Set(names.filter((name) => entryAt(join(this.gitDir, name))?.size));
    for (const name of this.state.copied.keys()) if (!present.has(name)) this.state.forget(name);
  }

  /** Call it after `saveState`, so that the copy has all that the refs name. */
  private saveObjects(isRunning: boolean): string[] {
    return STORES.flatMap((store) => (this.closedStores.has(store) ? [] : this.saveStore(store, isRunning)));
  }

  private saveStore(store: string, isRunning: boolean): string[] {
    const names = filesBelow(this.gitDir, store).filter((name) => OBJECT.test(name));
    const added = names
      .filter((name) => !this.objects.copied.has(name) && !this.large.has(name))
      .map((name) => ({ name, size: entryAt(join(this.gitDir, name))?.size ?? 0 }))
      .sort((a, b) => b.size - a.size);
    const fits = (files: typeof added): boolean => sumBy(files, ({ size }) => size) <= MAX_COPIED_BYTES;
    // Nothing can be made read-only for a command that has started.
    for (const { name, size } of isRunning && fits(added) ? [] : added)
      if (size >= LARGE_BYTES && this.large.size < MAX_READ_ONLY) this.large.add(name);
    const small = added.filter(({ name }) => !this.large.has(name));
    if (!fits(small)) this.closedStores.add(store);
    else for (const { name } of small) this.objects.save(name);
    return names;
  }

  private stateNames(top: string): string[] {
    if (!this.withState) return [];
    const files = namesInFolder(top).filter((name) => STATE_FILE.test(name) && entryAt(join(top, name))?.isFile());
    const names = [...files, ...STATE_FOLDERS.flatMap((name) => filesBelow(top, name))];
    return names.filter((name) => !name.endsWith(".lock"));
  }

  /** Whether something has gone that git never removes. */
  private isBroken(): boolean {
    if (!this.withState) return false;
    if (!VALID_HEAD.test(String(this.state.read("HEAD")?.bytes))) return true;
    if (!this.isRepository()) return false;
    const refs = entryAt(join(this.gitDir, "refs"));
    if (!refs || (this.held.refs !== undefined && refs.ino !== fstatSync(this.held.refs).ino)) return true;
    return this.state.copied.has("packed-refs") && !entryAt(join(this.gitDir, "packed-refs"));
  }

  /** And not a linked worktree's own directory. */
  private isRepository(): boolean {
    return existsSync(join(this.gitDir, "config"));
  }

  /** No command can remove the files that this looks for, nor the directory. */
  private isInUse(): boolean {
    return this.isRepository() || existsSync(join(this.gitDir, "commondir"));
  }

  private wasReplaced(): boolean {
    const { top } = this.held;
    if (top === undefined || !this.isInUse() || entryAt(this.gitDir)?.ino !== fstatSync(top).ino) return true;
    return this.hasReftable() !== this.hadReftable;
  }

  /** `git refs migrate` removes the old refs and changes this setting, which no command can write. */
  private hasReftable(): boolean {
    return /^\s*refstorage\s*=\s*reftable/im.test(String(this.state.read("config")?.bytes));
  }

  private hold(): void {
    this.close();
    const hold = (path: string): number | undefined => (entryAt(path)?.isDirectory() ? openSync(path, "r") : undefined);
    this.held = { top: hold(this.gitDir), refs: hold(join(this.gitDir, "refs")) };
    this.hadReftable = this.hasReftable();
    this.brokenSince = undefined;
  }
}
