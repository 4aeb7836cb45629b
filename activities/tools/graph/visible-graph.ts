import { join, relative } from "node:path";
import type { Variables } from "#engine";
import { Graph } from "../../../lib/graph/graph.js";
import type { GraphView } from "../../../lib/graph/model.js";
import { BYTES_PER_TOKEN } from "../../../lib/graph/search/answer.js";
import { restrictView } from "../../../lib/graph/search/nodes.js";
import { type Corpus, corpusOf } from "../../../lib/graph/search/rank.js";
import type { Roots } from "../files/roots.js";
import type { GraphRequest, GraphTool } from "./graph-tool.js";

/** For the line that says where paths start. */
const RESERVED_TOKENS = 50;

/** May block this process's thread for seconds. */
export async function readInProcess(
  tool: Pick<GraphTool, "read">,
  { args, roots, env, budget }: Omit<GraphRequest, "name">,
): Promise<{ text: string }> {
  const visible = new VisibleGraph(roots, env, budget);
  try {
    return { text: visible.withRootNote(await tool.read(args, visible)) };
  } finally {
    visible.close();
  }
}

/** The working folder's graph as a model may see it: without any file that it could not read. */
export class VisibleGraph {
  /** In tokens. */
  readonly budget: number;
  private opened: Graph | undefined;

  constructor(
    readonly roots: Roots,
    private readonly env: Variables,
    characters: number,
  ) {
    this.budget = Math.floor(characters / BYTES_PER_TOKEN) - RESERVED_TOKENS;
  }

  async graph(): Promise<Graph> {
    this.opened ??= await Graph.open(this.roots.first, this.env);
    return this.opened;
  }

  async corpus(revision?: string): Promise<Corpus> {
    const corpus = await corpusOf(await this.graph(), revision || undefined);
    return { ...corpus, view: restrictView(corpus.view, await this.visibility()) };
  }

  async view(revision?: string): Promise<GraphView> {
    return (await this.corpus(revision)).view;
  }

  /** Tells whether the model may read a path of the graph's. */
  async visibility(): Promise<(path: string) => boolean> {
    const { root } = (await this.graph()).repository;
    return (path) => {
      try {
        return Boolean(this.roots.readable(join(root, path)));
      } catch {
        return false;
      }
    };
  }

  /** Converts a path from the model to one relative to the repository's root. */
  async pathOf(typed: string): Promise<string> {
    return relative((await this.graph()).repository.root, this.roots.readable(typed));
  }

  withRootNote(text: string): string {
    const root = this.opened?.repository.root ?? this.roots.first;
    return root === this.roots.first ? text : `These paths start at ${root}, not at the working folder.\n${text}`;
  }

  close(): void {
    this.opened?.close();
  }
}
