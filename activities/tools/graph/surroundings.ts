import { z } from "zod";
import type { GraphNode } from "../../../lib/graph/model.js";
import { impact, isUse, neighbours } from "../../../lib/graph/search/walk.js";
import { graphTool } from "./graph-tool.js";

const MAX_NEIGHBOURS = 200;

export type Span = Pick<GraphNode, "id" | "path" | "line" | "end">;

export interface Surroundings {
  /** The innermost symbol that holds the line. */
  own?: Span;
  users: Span[];
  used: Span[];
}

/** Not offered to models: a scan calls it for its findings. It gives a `Surroundings` for each, as JSON. */
export const surroundings = graphTool({
  name: "surroundings",
  description: "The symbols that hold these lines, with what they use and what uses them.",
  input: z.object({ places: z.array(z.object({ path: z.string(), line: z.int() })) }),
  async read({ places }, visible) {
    const view = await visible.view();
    const spanOf = ({ id, path, line, end }: GraphNode): Span => ({ id, path, line, end });
    const found = places.map(({ path, line }): Surroundings => {
      const [own] = view
        .nodesIn(path)
        .filter((node) => node.kind !== "file" && node.line <= line && line <= node.end)
        .toReversed()
        .toSorted((a, b) => a.end - a.line - (b.end - b.line));
      if (!own) return { users: [], used: [] };
      // A use at a file's top level is one line, and not the whole file.
      const users = impact(view, own, 1).steps.flatMap(({ node, edge }) => {
        if (edge.kind === "imports") return [];
        return node.kind === "file" ? { ...spanOf(node), line: edge.line, end: edge.line } : spanOf(node);
      });
      const used = neighbours(view, own.id, "out").filter(isUse);
      return {
        own: spanOf(own),
        users: users.slice(0, MAX_NEIGHBOURS),
        used: used.slice(0, MAX_NEIGHBOURS).map(({ node }) => spanOf(node)),
      };
    });
    return JSON.stringify(found);
  },
});
