import { posix } from "node:path";
import type { Facts } from "../extract/facts.js";
import { memoized } from "../memoized.js";
import {
  type Changed,
  EDGE_KINDS,
  type GraphDiff,
  type GraphEdge,
  type GraphFile,
  type GraphNode,
  type GraphView,
  nodeId,
} from "../model.js";
import { factsReader } from "./blobs.js";
import { BASE, type GraphDatabase, type GraphLayer, type SqlValue, visibleInLayer } from "./database.js";

const ID = "(select id from ids where node = ?2)";

export class LayerView implements GraphView {
  private readonly layer: number;
  private readonly factsOf: (blob: number) => Facts | undefined;
  readonly nodesIn = memoized((path: string): GraphNode[] => this.nodesOf(this.file(path)));

  constructor(
    private readonly db: GraphDatabase,
    layer: GraphLayer,
    readonly branch: string,
    readonly commit: string | undefined,
  ) {
    this.layer = layer.id;
    this.factsOf = factsReader(db);
  }

  node(id: string): GraphNode | undefined {
    return this.nodesIn(this.pathOf(id)).find((node) => node.id === id);
  }

  named(name: string): GraphNode[] {
    const last = name.slice(name.lastIndexOf(".") + 1);
    return this.filesWhere("blob in (select blob from definitions where name in (?2, ?3))", name, last)
      .flatMap(({ path }) => this.nodesIn(path).slice(1))
      .filter((node) => node.name === name || node.qualified === name);
  }

  facts(path: string): Facts | undefined {
    const file = this.file(path);
    return file && this.factsOf(file.blob);
  }

  edgesFrom(id: string): GraphEdge[] {
    return this.edgesWhere(`file = ${ID} and source = (select id from ids where node = ?3)`, this.pathOf(id), id);
  }

  edgesTo(id: string): GraphEdge[] {
    return this.edgesWhere(`target = ${ID}`, id);
  }

  file(path: string): GraphFile | undefined {
    return this.filesWhere(`file = ${ID}`, path)[0];
  }

  files(): GraphFile[] {
    return this.filesWhere("true");
  }

  nodes(): GraphNode[] {
    return this.files().flatMap((file) => this.nodesOf(file));
  }

  edges(): GraphEdge[] {
    return this.edgesWhere("true");
  }

  counts(): { files: number; nodes: number; edges: number } {
    const { files = 0, symbols = 0 } =
      this.db.get<{ files: number; symbols: number }>(
        `select count(*) as files, total(symbols) as symbols from files join blobs on blobs.id = blob
         where ${visibleInLayer("files")}`,
        this.layer,
      ) ?? {};
    const [edges = 0] = this.db.column<number>(
      `select count(*) from edges where ${visibleInLayer("edges")}`,
      this.layer,
    );
    return { files, nodes: files + symbols, edges };
  }

  /** Reads only the files in which either differs from the base. */
  diffTo(other: LayerView): GraphDiff {
    const touched = `select file from files where layer in (${this.layer}, ${other.layer}) and layer != ${BASE}`;
    const condition = `file in (${touched})`;
    const nodes = (view: LayerView) => view.filesWhere(condition).flatMap((file) => view.nodesOf(file));
    return {
      nodes: compare(nodes(this), nodes(other), ["id"], ["kind", "signature"]),
      edges: compare(this.edgesWhere(condition), other.edgesWhere(condition), ["from", "kind", "to"], ["guess"]),
    };
  }

  /** A file's name may itself hold `::`. */
  private pathOf(id: string): string {
    return [...id.matchAll(/::/g)].map(({ index }) => id.slice(0, index)).findLast((path) => this.file(path)) ?? id;
  }

  private nodesOf(file: GraphFile | undefined): GraphNode[] {
    if (!file) return [];
    const { path, blob } = file;
    const symbols = (this.factsOf(blob)?.definitions ?? []).map(
      ({ kind, name, qualified, line, endLine: end, signature }): GraphNode => {
        return { id: nodeId(path, qualified), kind, name, qualified, path, line, end, signature };
      },
    );
    const end = symbols.reduce((last, symbol) => Math.max(last, symbol.end), 1);
    const name = posix.basename(path);
    return [{ id: path, kind: "file", name, qualified: "", path, line: 1, end, signature: "" }, ...symbols];
  }

  private filesWhere(condition: string, ...values: SqlValue[]): GraphFile[] {
    return this.db
      .tuples<[string, number, string | null]>(
        "node, blob, problem",
        `files join ids on ids.id = file join blobs on blobs.id = blob where ${visibleInLayer("files")} and ${condition}`,
        this.layer,
        ...values,
      )
      .map(([path, blob, problem]) => (problem ? { path, blob, problem } : { path, blob }))
      .sort((a, b) => order(a.path, b.path));
  }

  private edgesWhere(condition: string, ...values: SqlValue[]): GraphEdge[] {
    return this.db
      .tuples<[string, string, number, number, number]>(
        "a.node, b.node, kind, guess, line",
        `edges join ids a on a.id = source join ids b on b.id = target where ${visibleInLayer("edges")} and ${condition}`,
        this.layer,
        ...values,
      )
      .map(([from, to, kind, guess, line]) => ({ from, to, kind: EDGE_KINDS[kind], guess: !!guess, line }) as GraphEdge)
      .sort((a, b) => order(a.from, b.from) || a.line - b.line || order(a.to, b.to) || order(a.kind, b.kind));
  }
}

function order(a: string, b: string): number {
  return a < b ? -1 : Number(a > b);
}

function compare<Item>(before: Item[], after: Item[], identity: (keyof Item)[], data: (keyof Item)[]): Changed<Item> {
  const keyOf = (item: Item) => identity.map((field) => item[field]).join("\0");
  const old = new Map(before.map((item) => [keyOf(item), item]));
  const kept = new Set(after.map(keyOf));
  return {
    added: after.filter((item) => !old.has(keyOf(item))),
    removed: before.filter((item) => !kept.has(keyOf(item))),
    changed: after.filter((item) => {
      const was = old.get(keyOf(item));
      return was && data.some((field) => was[field] !== item[field]);
    }),
  };
}
