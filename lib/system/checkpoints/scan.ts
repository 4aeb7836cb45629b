import { closeSync, constants, fstatSync, openSync, readFileSync, readlinkSync } from "node:fs";
import { codeOf, sumBy } from "#engine";
import { blobId, pathOf } from "../git.js";
import { dirtyFiles, storeAll, storeSome } from "./bulk.js";
import { listRoot, type SnapshotScope } from "./listing.js";
import { type FileStamp, LINK, type SnapshotNotes } from "./notes.js";
import type { GitDirectory, ObjectBatch } from "./objects.js";
import { isSameEntry, type TreeEntry, Trees, type TreeUpdate } from "./trees.js";
import { type Item, newItem, type Walked, walk } from "./walk.js";

/** Up to this many files are looked at in less time than it takes to start git. */
const FEW_FILES = 1000;
/** Git stores more than this faster, and without holding up the worker's thread. */
const FEW_CHANGES = { files: 64, bytes: 1_000_000 };

const NOTHING: Walked = { files: [], folders: [], ignored: [], closed: [], gits: [] };

export interface ScanOptions extends SnapshotScope {
  run: string;
  hides(path: string): boolean;
  /** The stamps from before the call that this follows. */
  earlier?: FileStamp[];
}

/**
 * Scans one root again and again, and stores only what has changed. All that it remembers is a cache: a new scanner
 * gives the same tree. After a failure it must not be used again.
 */
export class Scanner {
  private readonly top = newItem("");
  private readonly pins = new Map<string, Item>();
  private scans = 0;
  private run: string | undefined;
  private files: Item[] = [];
  private tree: string | undefined;
  private index: string | undefined;

  constructor(private readonly root: string) {}

  get size(): number {
    return this.files.length;
  }

  /** The tree is whole once `batch` is written. */
  async scan(
    directory: GitDirectory,
    batch: ObjectBatch,
    options: ScanOptions,
  ): Promise<{ tree: string; notes: SnapshotNotes }> {
    const { root, pins, index } = this;
    const { partial, ended = Infinity, run } = options;
    const scan = ++this.scans;
    const thorough = this.files.length <= FEW_FILES || ended !== Infinity;
    const [dirty, walked] = await Promise.all([
      thorough || !index ? undefined : dirtyFiles(directory, root, index),
      partial ? NOTHING : walk(directory, root, this.top, { thorough, freshRules: run !== this.run }),
    ]);
    const { files, changed, notes, retained, unindexed } = await listRoot(root, walked, {
      ...options,
      scan,
      pins,
      dirty,
    });
    const removed = retained === this.files.length ? [] : this.files.filter((item) => item.scan !== scan);

    const isIndexDue = !thorough && (!dirty || unindexed > FEW_FILES);
    let tree = isIndexDue ? undefined : await this.storeFew(directory, batch, changed, removed);
    if (!tree && partial) tree = await storeSome(directory, root, files.map(nameOf));
    if (!tree) {
      const reread = scan === 1 ? [] : files.filter(({ indexed }) => !indexed);
      ({ tree, index: this.index } = await storeAll(directory, root, files.map(nameOf), reread.map(nameOf)));
      // Each is looked at once more, in case it changed between this listing and git's.
      for (const item of files) [item.indexed, item.settled] = [true, false];
    }
    [this.run, this.files, this.tree] = [run, files, tree];
    return { tree, notes };
  }

  /** Undefined if there are too many, or one is changing just now. */
  private async storeFew(
    directory: GitDirectory,
    batch: ObjectBatch,
    changed: Item[],
    removed: Item[],
  ): Promise<string | undefined> {
    const bytes = sumBy(changed, ({ size }) => size);
    if (changed.length > FEW_CHANGES.files || bytes > FEW_CHANGES.bytes) return undefined;
    const trees = new Trees(directory);
    // A file that has become ignored and is pinned, or the reverse, is in both lists.
    const updates = new Map<string, TreeUpdate[1]>(removed.map(({ name }) => [name, undefined]));
    for (const { name } of changed) {
      const old = this.tree && (await trees.find(this.tree, name));
      const entry = storeFile(this.root, name, batch, typeof old === "object" ? old : undefined);
      if (!entry) return undefined;
      updates.set(name, entry);
    }
    return trees.update(this.tree, [...updates], batch);
  }
}

function nameOf({ name }: Item): string {
  return name;
}

/** Adds a file to the batch, unless it is stored as `old`. Undefined if it is no longer a file that can be read. */
export function storeFile(root: string, name: string, batch: ObjectBatch, old?: TreeEntry): TreeEntry | undefined {
  try {
    const { mode, bytes } = readFile(pathOf(root, name)) ?? {};
    if (!mode || !bytes) return undefined;
    return isSameEntry(old, { mode, id: blobId(bytes) }) ? old : { mode, id: batch.add("blob", bytes) };
  } catch (error) {
    if (codeOf(error) === undefined) throw error;
    return undefined;
  }
}

function readFile(path: Buffer): { mode: string; bytes: Buffer } | undefined {
  let file: number;
  try {
    // A command may have put a link or a pipe in its place.
    file = openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  } catch {
    return { mode: LINK, bytes: readlinkSync(path, "buffer") };
  }
  try {
    const found = fstatSync(file);
    return found.isFile() ? { mode: found.mode & 0o100 ? "100755" : "100644", bytes: readFileSync(file) } : undefined;
  } finally {
    closeSync(file);
  }
}
