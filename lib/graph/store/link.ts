import { createHash } from "node:crypto";
import { groupBy } from "#engine";
import { parentOf } from "../extract/chains.js";
import type { Facts, Lookup, Resolution } from "../extract/facts.js";
import { resolveFile } from "../extract/resolve.js";
import { memoized } from "../memoized.js";
import { EDGE_KINDS, nodeId } from "../model.js";
import { factsReader } from "./blobs.js";
import { BASE, type GraphDatabase, layerTree, type Tree, visibleInLayer } from "./database.js";

/** A file must be resolved again if it read one of `any`, or a path in `within` and one of that path's names. */
interface Change {
  any: Set<number>;
  within: Map<number, number[]>;
}

const NOTHING: Resolution = { edges: [], paths: [], names: [] };

/** Makes the layer show this tree, resolving only the files that changed and those that read them. `known` has some blobs' facts. */
export function link(
  db: GraphDatabase,
  layer: number,
  tree: Tree,
  known?: Map<number | undefined, Facts | undefined>,
): void {
  const factsOf = factsReader(db);
  const factsIn = (files: Tree, path: string) => {
    const blob = files.get(path);
    return blob === undefined ? undefined : (known?.get(blob) ?? factsOf(blob));
  };
  const before = layerTree(db, layer);
  const changed = [...new Set([...before.keys(), ...tree.keys()])].filter((p) => before.get(p) !== tree.get(p));
  const change: Change = { any: new Set(), within: new Map() };
  if (before.size) for (const path of changed) addChange(change, path, factsIn(before, path), factsIn(tree, path));

  const lookup: Lookup = { facts: (path) => factsIn(tree, path), definers: definersIn(db, tree) };
  const write = writerTo(db, layer);
  for (const path of new Set([...changed, ...readersOf(db, layer, change)])) {
    const facts = lookup.facts(path);
    write(path, tree.get(path), facts ? resolveFile(path, facts, lookup) : NOTHING);
  }
}

/** Adds what other files could see change. An edit inside a function's body usually adds nothing. */
function addChange({ any, within }: Change, path: string, before: Facts | undefined, after: Facts | undefined): void {
  const namesIn = (facts?: Facts) => new Map(facts?.definitions.map(({ name }) => [name, ""]));
  for (const name of differing(namesIn(before), namesIn(after))) any.add(hashName(name));

  const wildcardsOf = (facts: Facts) => facts.imports.filter(({ name }) => name === "*").map(({ module }) => module);
  const whole = (facts?: Facts) => facts && JSON.stringify([facts.namespace, wildcardsOf(facts)]);
  if (whole(before) !== whole(after)) any.add(hashName(path));

  const names = differing(surfaceOf(before), surfaceOf(after)).map(hashName);
  if (names.length) within.set(hashName(path), [...(within.get(hashName(path)) ?? []), ...names]);
}

/** All that another file can learn from this one by asking for each name. */
function surfaceOf(facts: Facts | undefined): Map<string, string> {
  const surface = new Map<string, string>();
  const add = (name: string, ...known: unknown[]) =>
    surface.set(name, (surface.get(name) ?? "") + JSON.stringify(known));
  const definitions = facts?.definitions ?? [];
  for (const { name, qualified, kind, exported, bases, returns } of definitions) {
    for (const key of [name, qualified]) add(key, qualified, kind, exported, bases, returns);
  }
  for (const container of new Set(definitions.map(({ qualified }) => parentOf(qualified)))) add(container);
  for (const [name, chain] of facts?.values ?? []) add(name, chain);
  for (const { local, module, name } of facts?.imports ?? []) if (local) add(local, module, name);
  return surface;
}

function differing(before: Map<string, string>, after: Map<string, string>): string[] {
  return [...before.keys(), ...after.keys()].filter((name) => before.get(name) !== after.get(name));
}

/** FNV-1a. A file stores the hashes of the paths and names that it read. A collision only causes an extra resolution. */
function hashName(text: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  return hash;
}

function readersOf(db: GraphDatabase, layer: number, { any, within }: Change): string[] {
  if (!any.size && !within.size) return [];
  const affected = (marks: Int32Array) =>
    marks.some((mark) => any.has(mark) || within.get(mark)?.some((name) => marks.includes(name)));
  return db
    .all<{ node: string; reads: Uint8Array }>(
      `select node, reads from files join ids on ids.id = file where ${visibleInLayer("files")} and length(reads)`,
      layer,
    )
    .filter(({ reads }) => affected(new Int32Array(new Uint8Array(reads).buffer)))
    .map(({ node }) => node);
}

function definersIn(db: GraphDatabase, tree: Tree): Lookup["definers"] {
  const pathsOf = groupBy(tree.keys(), (path) => tree.get(path));
  return memoized((name) =>
    db.column<number>("select blob from definitions where name = ?", name).flatMap((blob) => pathsOf.get(blob) ?? []),
  );
}

function writerTo(
  db: GraphDatabase,
  layer: number,
): (path: string, blob: number | undefined, found: Resolution) => void {
  // In a new graph nothing is there to look up or to delete.
  const isNew = !db.get("select 1 from ids");
  const idOf = memoized((node: string): number => {
    const id = isNew ? undefined : db.get<{ id: number }>("select id from ids where node = ?", node)?.id;
    return id ?? db.run("insert into ids (node) values (?)", node);
  });
  const digestIn = (where: number, file: number) =>
    db.get<{ digest: string | null }>("select digest from files where layer = ? and file = ?", where, file)?.digest;

  return (path, blob, { edges, paths, names }) => {
    const file = idOf(path);
    const reads = new Uint8Array(new Int32Array([...paths, ...names].map(hashName)).sort().buffer);
    const hash = createHash("sha1").update(JSON.stringify([blob, edges]));
    const digest = blob === undefined ? null : hash.update(reads).digest("base64");
    if (!isNew) {
      if (digest === digestIn(layer, file)) return;
      db.run("delete from files where layer = ? and file = ?", layer, file);
      db.run("delete from edges where layer = ? and file = ?", layer, file);
      if (digest === (digestIn(BASE, file) ?? null)) return;
    }

    db.run("insert into files values (?, ?, ?, ?, ?)", layer, file, blob ?? null, digest, reads.length ? reads : null);
    for (const { from, relation, toPath, to, guess, line } of edges) {
      const ends = [idOf(nodeId(path, from)), EDGE_KINDS.indexOf(relation), idOf(nodeId(toPath, to))];
      db.run("insert or ignore into edges values (?, ?, ?, ?, ?, ?, ?)", layer, file, ...ends, Number(guess), line);
    }
  };
}
