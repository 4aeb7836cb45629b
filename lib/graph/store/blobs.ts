import { deflateRawSync, inflateRawSync } from "node:zlib";
import { batchesOf } from "../batches.js";
import type { Parsed } from "../extract/extract.js";
import type { Facts } from "../extract/facts.js";
import { memoized } from "../memoized.js";
import type { GraphDatabase } from "./database.js";
import { type FileEntry, oidOf } from "./listing.js";
import type { Repository } from "./repository.js";

/** How much source is held and parsed at a time. An interrupted build keeps the batches that it finished. */
const BATCH_BYTES = 16_000_000;

export function pack(value: unknown): Uint8Array {
  return deflateRawSync(JSON.stringify(value), { level: 3 });
}

export function unpack<Value>(packed: Uint8Array): Value {
  return JSON.parse(inflateRawSync(packed).toString());
}

/** Gives each blob's facts, and the same object every time. */
export function factsReader(db: GraphDatabase): (blob: number) => Facts | undefined {
  return memoized((blob) => {
    const [packed] = db.column<Uint8Array | null>("select facts from blobs where id = ?", blob);
    return packed ? unpack<Facts>(packed) : undefined;
  });
}

/** The blob of each key that is stored. */
export function storedBlobs(db: GraphDatabase, entries: readonly FileEntry[]): Map<string, number> {
  const keys = JSON.stringify(entries.map(({ key }) => key));
  return new Map(db.tuples<[string, number]>("key, id", "blobs where key in (select value from json_each(?))", keys));
}

/** Parses and indexes the contents that no branch has had before, adds their facts to `fresh`, and counts them. */
export async function storeBlobs(
  db: GraphDatabase,
  repository: Repository,
  entries: readonly FileEntry[],
  fresh: Map<string, Facts>,
): Promise<number> {
  const stored = storedBlobs(db, entries);
  const missing = [...new Map(entries.filter(({ key }) => !stored.has(key)).map((e) => [e.key, e])).values()];
  for (const { key } of missing.filter((entry) => !oidOf(entry))) {
    db.run("insert or ignore into blobs (key, problem, symbols) values (?1, ?1, 0)", key);
  }

  const sources = missing.filter(oidOf);
  for (const batch of batchesOf(sources, BATCH_BYTES, ({ size }) => size)) {
    const { parseSources } = await import("../extract/parse.js");
    const unread = batch.filter(({ bytes }) => !bytes);
    const contents = unread.length ? await repository.contents(unread.flatMap((entry) => oidOf(entry) ?? [])) : [];
    const read = batch.map(({ path, key, bytes }) => ({ path, key, bytes: bytes ?? (contents.shift() as Buffer) }));
    const parsed = await parseSources(read);
    db.transaction(() => {
      for (const [index, { key }] of read.entries()) {
        const each = parsed[index] as Parsed;
        insert(db, key, each);
        fresh.set(key, each.facts);
      }
    });
  }
  return sources.length;
}

export function removeUnusedBlobs(db: GraphDatabase): number {
  const unused = db.all<{ id: number }>(
    "delete from blobs where not exists (select 1 from files where blob = blobs.id) returning id",
  );
  for (const { id } of unused) db.run("delete from search where rowid = ?", id);
  db.exec("delete from definitions where blob not in (select id from blobs)");
  // Merges the index, which gives back the space of the deleted rows.
  db.exec("insert into search(search) values ('optimize')");
  return unused.length;
}

function insert(db: GraphDatabase, key: string, { facts, terms }: Parsed): void {
  // Another worktree may have parsed it meanwhile.
  if (db.get("select 1 from blobs where key = ?", key)) return;
  const { problem = null, definitions } = facts;
  const blob = db.run("insert into blobs values (null, ?, ?, ?, ?)", key, problem, definitions.length, pack(facts));
  const names = definitions.map(({ name }) => name);
  db.run("insert or ignore into definitions select value, ? from json_each(?)", blob, JSON.stringify(names));
  if (terms) db.run("insert into search(rowid, names, body) values (?, ?, ?)", blob, terms.names, terms.body);
}
