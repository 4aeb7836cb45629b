import { pack, storeBlobs, storedBlobs, unpack } from "./blobs.js";
import type { Database } from "./database.js";
import { BASE, copyLayer, type Layer, layerNamed, type Tree } from "./layers.js";
import { type Entry, fingerprintOf, listCommit, listWorktree, type Stats } from "./listing.js";
import type { Repository } from "./repository.js";

/**
 * Brings layers up to date. Parsing takes no lock, and each layer then changes in one transaction, so several processes
 * may do this at once. If a `build` or `gc` elsewhere takes away what one counted on, it starts again.
 */
export class Refresh {
  /** How many files it has had to parse. */
  parsed = 0;

  constructor(
    private readonly db: Database,
    private readonly repository: Repository,
  ) {}

  /** The base is made from the first commit that is seen, and stays until `build` or `gc`. */
  async base(): Promise<Layer> {
    return layerNamed(this.db, "base") ?? this.commit("base", (await this.repository.head()).commit);
  }

  async commit(name: string, commit: string | undefined): Promise<Layer> {
    const known = layerNamed(this.db, name);
    if (known && known.commit_id === commit) return known;
    const layer = await this.show(name, await listCommit(this.repository, commit), commit);
    return layer ?? this.commit(name, commit);
  }

  async worktree(): Promise<Layer> {
    const { db, repository } = this;
    const name = `worktree:${repository.root}`;
    const row = db.get<Layer & { stats: Uint8Array | null }>("select * from layers where name = ?", name);
    const known = row?.stats ? unpack<Stats>(row.stats) : {};
    const { entries, stats } = await listWorktree(repository, known);
    const fingerprint = fingerprintOf(entries);

    // A file that was not read again has a stored blob, unless that was removed just now.
    const unread = entries.filter(({ bytes, path }) => !bytes && path in stats);
    const layer = row?.fingerprint === fingerprint ? row : await this.show(name, entries, undefined, new Set(unread));
    if (!layer) {
      db.run("update layers set stats = null where name = ?", name);
      return this.worktree();
    }
    if (entries.some(({ bytes, path }) => bytes && path in stats)) {
      db.run("update layers set stats = ? where name = ?", pack(stats), name);
    }
    return layer;
  }

  private async show(name: string, entries: Entry[], commit?: string, unread?: Set<Entry>): Promise<Layer | undefined> {
    const { db } = this;
    if (name !== "base") await this.base();
    const available = entries.filter((entry) => !unread?.has(entry));
    const [{ link }, parsed] = await Promise.all([import("./link.js"), storeBlobs(db, this.repository, available)]);
    this.parsed += parsed;

    return db.transaction(() => {
      const base = layerNamed(db, "base");
      if (name === "base" && base) return base;
      const tree = treeFrom(db, entries);
      if (!tree || (name !== "base" && !base)) return undefined;

      const fingerprint = fingerprintOf(entries);
      const twin = db.get<Layer>("select id from layers where fingerprint = ? order by name != ?", fingerprint, name);
      const layer = db.get<Layer>(
        `insert into layers (id, name, commit_id, fingerprint) values (?1, ?2, ?3, ?4)
         on conflict (name) do update set commit_id = ?3, fingerprint = ?4 returning id, name, commit_id, fingerprint`,
        base ? null : BASE,
        name,
        commit ?? null,
        fingerprint,
      ) as Layer;
      if (!twin) link(db, layer.id, tree);
      else if (twin.id !== layer.id) copyLayer(db, twin.id, layer.id);
      return layer;
    });
  }
}

function treeFrom(db: Database, entries: readonly Entry[]): Tree | undefined {
  const blobs = storedBlobs(db, entries);
  if (entries.some(({ key }) => !blobs.has(key))) return undefined;
  return new Map(entries.map(({ path, key }) => [path, blobs.get(key) as number]));
}
