import { existsSync } from "node:fs";
import { removeUnusedBlobs } from "./blobs.js";
import { allLayers, BASE, clearLayer, type GraphDatabase, type GraphLayer, layerNamed, layerTree } from "./database.js";
import { link } from "./link.js";

/** Drops what no branch or worktree needs, naming those that are gone, and moves the base to the layer `onto`. */
export function gc(db: GraphDatabase, branches: Set<string>, onto: string): { removed: string[]; blobs: number } {
  const dropped = db.transaction(() => {
    const layers = allLayers(db).filter(({ id }) => id !== BASE);
    const live = layers.filter((layer) => isLive(layer, branches));
    const dead = layers.filter((layer) => !live.includes(layer));
    const trees = new Map(live.map(({ id }) => [id, layerTree(db, id)]));
    const target = layerNamed(db, onto);
    const baseTree = target && layerTree(db, target.id);

    for (const { id } of layers) clearLayer(db, id);
    for (const { id } of dead) db.run("delete from layers where id = ?", id);
    if (target && baseTree) {
      link(db, BASE, baseTree);
      db.run(
        "update layers set commit_id = ?, fingerprint = ? where id = ?",
        target.commit_id,
        target.fingerprint,
        BASE,
      );
    }
    for (const [id, tree] of trees) link(db, id, tree);

    db.exec(`delete from ids where id not in
      (select file from files union select source from edges union select target from edges)`);
    return {
      removed: dead.filter(({ name }) => !name.startsWith("commit:")).map(subjectOf),
      blobs: removeUnusedBlobs(db),
    };
  });
  db.exec("vacuum; pragma wal_checkpoint(truncate)");
  return dropped;
}

function isLive(layer: GraphLayer, branches: Set<string>): boolean {
  if (layer.name.startsWith("worktree:")) return existsSync(subjectOf(layer));
  return layer.name.startsWith("branch:") && branches.has(subjectOf(layer));
}

/** The branch, commit or folder that a layer is of. */
function subjectOf({ name }: GraphLayer): string {
  return name.slice(name.indexOf(":") + 1);
}
