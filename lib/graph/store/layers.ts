// The base holds a whole graph. Every other layer, a branch's or a worktree's, holds only the files whose content or
// edges differ from the base's.
import type { GraphDatabase } from "./database.js";

export const BASE = 0;

export interface GraphLayer {
  id: number;
  /** `base`, `branch:NAME`, `commit:ID` or `worktree:ROOT`. */
  name: string;
  commit_id: string | null;
  fingerprint: string;
}

/** The blob at each path. */
export type Tree = Map<string, number>;

/** The SQL condition that a row of `files` or `edges` is visible in the layer that is bound to `?1`. */
export function visibleInLayer(row: string): string {
  const hidden = `exists (select 1 from files over_ where over_.layer = ?1 and over_.file = ${row}.file)`;
  return `${row}.layer in (${BASE}, ?1) and (${row}.layer = ?1 or not ${hidden})`;
}

export function layerNamed(db: GraphDatabase, name: string): GraphLayer | undefined {
  return db.get<GraphLayer>("select id, name, commit_id, fingerprint from layers where name = ?", name);
}

export function allLayers(db: GraphDatabase): GraphLayer[] {
  return db.all<GraphLayer>("select id, name, commit_id, fingerprint from layers order by name");
}

export function layerTree(db: GraphDatabase, layer: number): Tree {
  const source = `files join ids on ids.id = file where ${visibleInLayer("files")} and blob is not null`;
  return new Map(db.tuples<[string, number]>("node, blob", source, layer));
}

/** Leaves the layer equal to the base. */
export function clearLayer(db: GraphDatabase, layer: number): void {
  db.run("delete from files where layer = ?", layer);
  db.run("delete from edges where layer = ?", layer);
}

export function copyLayer(db: GraphDatabase, from: number, to: number): void {
  clearLayer(db, to);
  if (from === BASE) return;
  db.run("insert into files select ?, file, blob, digest, reads from files where layer = ?", to, from);
  db.run("insert into edges select ?, file, source, kind, target, guess, line from edges where layer = ?", to, from);
}
