import type { DefinitionKind, Facts } from "./extract/facts.js";

/** The database stores a kind as its position here. */
export const EDGE_KINDS = ["contains", "imports", "calls", "inherits"] as const;
export type EdgeKind = (typeof EDGE_KINDS)[number];

export interface GraphNode {
  /** Made by `nodeId`, so it stays the same when lines move. */
  id: string;
  kind: "file" | DefinitionKind;
  /** `post`, or a file's base name. */
  name: string;
  /** `Ledger.post`; unique in its file, and empty for the file itself. */
  qualified: string;
  /** From the repository's root, with forward slashes. */
  path: string;
  /** The first and last lines, counted from 1. */
  line: number;
  end: number;
  signature: string;
}

/** There is at most one edge of a kind between two nodes. */
export interface GraphEdge {
  from: string;
  to: string;
  kind: EdgeKind;
  /** The target was picked by its name alone, not through imports and scope. */
  guess: boolean;
  /** Where it first occurs, in the file of `from`. */
  line: number;
}

export interface GraphFile {
  path: string;
  /** The key of its content in the database, shared by every branch and path that holds the same bytes. */
  blob: number;
  /** Why it has no symbols, or only some. */
  problem?: string;
}

/** The graph of the working tree or of one revision. Only `files`, `nodes` and `edges` read all of it. */
export interface GraphView {
  /** The revision asked for; for the working tree, its branch, or `HEAD` when detached. */
  readonly branch: string;
  /** Absent before the first commit. */
  readonly commit: string | undefined;
  node(id: string): GraphNode | undefined;
  /** The symbols with this name or qualified name, such as `post` or `Ledger.post`, by path. */
  named(name: string): GraphNode[];
  /** The file's own node, then its symbols in the order of its facts. Empty if there is no such file. */
  nodesIn(path: string): GraphNode[];
  facts(path: string): Facts | undefined;
  edgesFrom(id: string): GraphEdge[];
  edgesTo(id: string): GraphEdge[];
  file(path: string): GraphFile | undefined;
  files(): GraphFile[];
  nodes(): GraphNode[];
  edges(): GraphEdge[];
}

export interface Changed<Item> {
  added: Item[];
  removed: Item[];
  /** As they are afterwards. */
  changed: Item[];
}

/** Moving lines is no change. */
export interface GraphDiff {
  nodes: Changed<GraphNode>;
  edges: Changed<GraphEdge>;
}

/** `src/ledger.py` for a file, and `src/ledger.py::Ledger.post` for a symbol. */
export function nodeId(path: string, qualified = ""): string {
  return qualified ? `${path}::${qualified}` : path;
}
