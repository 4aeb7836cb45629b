import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { decode } from "../extract/decode.js";
import type { Graph } from "../graph.js";
import type { GraphView } from "../model.js";
import type { GraphDatabase } from "../store/database.js";
import { oidOf } from "../store/listing.js";

/** A view of the graph, with its search index and its text. */
export interface Corpus {
  view: GraphView;
  database: GraphDatabase;
  /** Empty for a file that the graph skipped, such as a link or a huge one. */
  read(paths: readonly string[]): Promise<string[]>;
}

/** Of a revision or, without one, of the working tree. */
export async function corpusOf(graph: Graph, revision?: string): Promise<Corpus> {
  const { db: database, repository } = graph;
  const view = await graph.view(revision);
  const oidAt = (path: string): string | undefined => {
    const row = database.get<{ key: string }>("select key from blobs where id = ?", view.file(path)?.blob ?? null);
    return row && oidOf(row);
  };
  // A file may have gone since the view was taken.
  const onDisk = (path: string): Promise<Buffer> => readFile(join(repository.root, path)).catch(() => Buffer.alloc(0));

  async function read(paths: readonly string[]): Promise<string[]> {
    const held = paths.filter(oidAt);
    const contents = await (revision === undefined
      ? Promise.all(held.map(onDisk))
      : repository.contents(held.flatMap((path) => oidAt(path) ?? [])));
    const texts = new Map(contents.map((bytes, index) => [held[index], decode(bytes).text]));
    return paths.map((path) => texts.get(path) ?? "");
  }
  return { view, database, read };
}
