import { LRUCache } from "lru-cache";
import { OutlastError } from "#engine";
import { decodeName, namesIn } from "../git.js";
import type { GitDirectory, ObjectBatch } from "./objects.js";

/** A file or folder in a git tree. */
export interface TreeEntry {
  mode: string;
  id: string;
}

/** Without an entry, the file is removed. */
export type TreeUpdate = [name: string, entry: TreeEntry | undefined];

interface TreeChange {
  name: string;
  before: TreeEntry;
  after: TreeEntry;
}

export const FOLDER = "40000";
const ABSENT: TreeEntry = { mode: "000000", id: "" };
const ID_BYTES = 20;

/** Trees by id, as git stores them. An id names its content, so none is ever out of date. */
const cache = new LRUCache<string, Buffer>({ maxSize: 32_000_000, sizeCalculation: (bytes) => bytes.length + 200 });

/** Reads and changes trees at a cost that depends on the folders touched, and not on the size of the root. */
export class Trees {
  constructor(private readonly directory: GitDirectory) {}

  /** The id of `tree`, or of an empty one, with these files changed. */
  async update(tree: string | undefined, updates: TreeUpdate[], batch: ObjectBatch): Promise<string> {
    return (await this.updated(tree, updates, batch)) ?? this.add(new Map(), batch);
  }

  /** The entry of a file. `ambiguous` if the tree spells the name otherwise, which on some disks is the same file. */
  async find(tree: string, name: string): Promise<TreeEntry | "ambiguous" | undefined> {
    const folded = (part: string): string => decodeName(part).normalize().toLowerCase();
    let entry: TreeEntry | undefined = { mode: FOLDER, id: tree };
    for (const part of name.split("/")) {
      const entries = await this.read(folderId(entry));
      entry = entries.get(part);
      if (!entry) return [...entries.keys()].map(folded).includes(folded(part)) ? "ambiguous" : undefined;
    }
    return fileOf(entry);
  }

  /** The files that differ. One that does not exist has the mode 000000. */
  async diff(from: string, to: string): Promise<TreeChange[]> {
    if (from === to) return [];
    if (cache.has(from) && cache.has(to))
      return (await this.differences(from, to, "")).sort((a, b) => (a.name < b.name ? -1 : 1));
    const rows = namesIn(await this.directory.git(["diff-tree", "-r", "-z", "--no-renames", from, to]));
    return rows.flatMap((row, index) => {
      if (index % 2 === 1) return [];
      const [oldMode = "", mode = "", oldId = "", id = ""] = row.slice(1).split(" ");
      return { name: rows[index + 1] ?? "", before: { mode: oldMode, id: oldId }, after: { mode, id } };
    });
  }

  private async differences(from: string | undefined, to: string | undefined, prefix: string): Promise<TreeChange[]> {
    const [old, now] = [await this.read(from), await this.read(to)];
    const changes: TreeChange[][] = [];
    for (const part of new Set([...old.keys(), ...now.keys()])) {
      const [was, is] = [old.get(part), now.get(part)];
      if (isSameEntry(was, is)) continue;
      const [name, before, after] = [prefix + part, fileOf(was), fileOf(is)];
      if (before || after) changes.push([{ name, before: before ?? ABSENT, after: after ?? ABSENT }]);
      if (folderId(was) || folderId(is)) changes.push(await this.differences(folderId(was), folderId(is), `${name}/`));
    }
    return changes.flat();
  }

  /** Undefined for a folder with no file left in it. */
  private async updated(
    tree: string | undefined,
    updates: TreeUpdate[],
    batch: ObjectBatch,
  ): Promise<string | undefined> {
    if (updates.length === 0) return tree;
    const old = await this.read(tree);
    const entries = new Map(old);
    const below = new Map<string, TreeUpdate[]>();
    for (const [name, entry] of updates) {
      const slash = name.indexOf("/");
      if (slash >= 0) {
        const part = name.slice(0, slash);
        below.set(part, below.get(part) ?? []);
        below.get(part)?.push([name.slice(slash + 1), entry]);
      } else if (entry) entries.set(name, entry);
      else if (fileOf(old.get(name))) entries.delete(name);
    }
    for (const [part, inner] of below) {
      const id = await this.updated(folderId(old.get(part)), inner, batch);
      if (id) entries.set(part, { mode: FOLDER, id });
      else if (folderId(entries.get(part))) entries.delete(part);
    }
    if (entries.size === 0) return undefined;
    const isSame = entries.size === old.size && [...entries].every(([part, is]) => isSameEntry(old.get(part), is));
    return isSame ? tree : this.add(entries, batch);
  }

  private add(entries: Map<string, TreeEntry>, batch: ObjectBatch): string {
    // Git sorts a folder as if its name ended in a slash.
    const rows = [...entries]
      .map(([name, { mode, id }]) => ({
        key: mode === FOLDER ? `${name}/` : name,
        text: `${mode} ${name}\0${Buffer.from(id, "hex").toString("latin1")}`,
      }))
      .sort((a, b) => (a.key < b.key ? -1 : 1));
    const bytes = Buffer.from(rows.map(({ text }) => text).join(""), "latin1");
    const id = batch.add("tree", bytes);
    cache.set(id, bytes);
    return id;
  }

  private async read(tree: string | undefined): Promise<Map<string, TreeEntry>> {
    const entries = new Map<string, TreeEntry>();
    if (!tree) return entries;
    const bytes = cache.get(tree) ?? (await this.load(tree));
    for (let start = 0; start < bytes.length; ) {
      const [space, nul] = [bytes.indexOf(" ", start), bytes.indexOf(0, start)];
      const end = nul + 1 + ID_BYTES;
      const entry = { mode: bytes.toString("latin1", start, space), id: bytes.toString("hex", nul + 1, end) };
      entries.set(bytes.toString("latin1", space + 1, nul), entry);
      start = end;
    }
    return entries;
  }

  /** Caches the trees below it too, so that no later call has to start git. */
  private async load(tree: string): Promise<Buffer> {
    const rows = namesIn(await this.directory.git(["ls-tree", "-r", "-d", "-z", tree]));
    const below = rows.map((row) => row.split(/[ \t]/, 3)[2] ?? "").filter((id) => !cache.has(id));
    const ids = [...new Set(below), tree];
    const output = await this.directory.git(["cat-file", "--batch"], {}, Buffer.from(`${ids.join("\n")}\n`));
    let [start, bytes] = [0, output];
    for (const id of ids) {
      const body = output.indexOf("\n", start) + 1;
      const [, type, size] = output.toString("latin1", start, body - 1).split(" ");
      if (type !== "tree") throw new OutlastError(`The tree ${id} is missing from ${this.directory.folder}.`);
      bytes = Buffer.from(output.subarray(body, body + Number(size)));
      cache.set(id, bytes);
      start = body + bytes.length + 1;
    }
    return bytes;
  }
}

export function isSameEntry(a: TreeEntry | undefined, b: TreeEntry | undefined): boolean {
  return a?.id === b?.id && a?.mode === b?.mode;
}

function folderId(entry: TreeEntry | undefined): string | undefined {
  return entry?.mode === FOLDER ? entry.id : undefined;
}

function fileOf(entry: TreeEntry | undefined): TreeEntry | undefined {
  return entry?.mode === FOLDER ? undefined : entry;
}
