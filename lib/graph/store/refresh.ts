import type { Facts } from "../extract/facts.js";
import { pack, storeBlobs, storedBlobs, unpack } from "./blobs.js";
import { BASE, copyLayer, type GraphDatabase, type GraphLayer, layerNamed, type Tree } from "./database.js";
import { type FileEntry, listCommit, listWorktree, type Stats, treeFingerprint } from "./listing.js";
import type { Repository } from "./repository.js";

/**
 * Brings layers up to date. Parsing takes no lock, and each layer then changes in one transaction, so several processes
 * may do this at once. If a `build` or `gc` elsewhere deletes rows that a refresh needs, it starts again.
 */
export class Refresh {
  /** How many files it has had to parse. */
  parsed = 0;
  /** The facts that it has stored, by key, so that linking need not read them back. */
  private readonly fresh = new Map<string, Facts>();

  constructor(
    private readonly db: GraphDatabase,
    private readonly repository: Repository,
  ) {}

  /** The base is made from the first commit that is seen, and stays until `build` or `gc`. */
  async base(): Promise<GraphLayer> {
    return layerNamed(this.db, "base") ?? this.commit("base", (await this.repository.head()).commit);
  }

  async commit(name: string, commit: string | undefined): Promise<GraphLayer> {
    const known = layerNamed(this.db, name);
    if (known && known.commit_id === commit) return known;
    const layer = await this.writeLayer(name, await listCommit(this.repository, commit), commit);
    return layer ?? this.commit(name, commit);
  }

  async worktree(): Promise<GraphLayer> {
    const { db, repository } = this;
    const name = `worktree:${repository.root}`;
    const row = db.get<GraphLayer & { stats: Uint8Array | null }>("select * from layers where name = ?", name);
    const known = row?.stats ? unpack<Stats>(row.stats) : {};
    const { entries, stats } = await listWorktree(repository, known);
    const fingerprint = treeFingerprint(entries);

    // A file that was not read again has a stored blob, unless that was removed just now.
    const unread = entries.filter(({ bytes, path }) => !bytes && path in stats);
    const layer =
      row?.fingerprint === fingerprint ? row : await this.writeLayer(name, entries, undefined, new Set(unread));
    if (!layer) {
      db.run("update layers set stats = null where name = ?", name);
      return this.worktree();
    }
    if (entries.some(({ bytes, path }) => bytes && path in stats)) {
      db.run("update layers set stats = ? where name = ?", pack(stats), name);
    }
    return layer;
  }

  private async writeLayer(
    name: string,
    entries: FileEntry[],
    commit?: string,
    unread?: Set<FileEntry>,
  ): Promise<GraphLayer | undefined> {
    const { db } = this;
    const available = entries.filter((entry) => !unread?.has(entry));
    const [{ link }, parsed] = await Promise.all([
      import("./link.js"),
      storeBlobs(db, this.repository, available, this.fresh),
    ]);
    this.parsed += parsed;
    // Second, so that the base of a new graph finds the working tree's files parsed, and need not ask git for them.
    if (name !== "base") await this.base();

    return db.transaction(() => {
      const base = layerNamed(db, "base");
      if (name === "base" && base) return base;
      const tree = treeFrom(db, entries);
      if (!tree || (name !== "base" && !base)) return undefined;

      const fingerprint = treeFingerprint(entries);
      const twin = db.get<GraphLayer>(
        "select id from layers where fingerprint = ? order by name != ?",
        fingerprint,
        name,
      );
      const layer = db.get<GraphLayer>(
        `insert into layers (id, name, commit_id, fingerprint) values (?1, ?2, ?3, ?4)
         on conflict (name) do update set commit_id = ?3, fingerprint = ?4 returning id, name, commit_id, fingerprint`,
        base ? null : BASE,
        name,
        commit ?? null,
        fingerprint,
      ) as GraphLayer;
      if (!twin)
        link(db, layer.id, tree, new Map(entries.map(({ path, key }) => [tree.get(path), this.fresh.get(key)])));
      else if (twin.id !== layer.id) copyLayer(db, twin.id, layer.id);
      return layer;
    });
  }
}

function treeFrom(db: GraphDatabase, entries: readonly FileEntry[]): Tree | undefined {
  const blobs = storedBlobs(db, entries);
  if (entries.some(({ key }) => !blobs.has(key))) return undefined;
  return new Map(entries.map(({ path, key }) => [path, blobs.get(key) as number]));
}
