import type { Delta } from "../graph.js";
import type { Changed, GraphDiff } from "../model.js";
import { printableLine } from "./answer.js";

export function graphDiffText({ nodes, edges }: GraphDiff): string {
  const lines = [
    ...markedLines(nodes, ({ path, line, kind, qualified, signature }) =>
      kind === "file" ? path : `${path}:${line} ${qualified}  ${signature}`,
    ),
    // These only repeat what the nodes say.
    ...markedLines(
      edges,
      ({ from, kind, to, guess }) => kind !== "contains" && `${from} ${kind} ${to}${guess ? " (guess)" : ""}`,
    ),
  ];
  return lines.map(printableLine).join("\n") || "The graphs are the same.";
}

export function deltaText(delta: Delta): string {
  const parts = (["nodes", "edges"] as const).flatMap((name) => {
    const { added, removed, changed } = delta[name];
    return added + removed + changed ? `${name} +${added} -${removed} ~${changed}` : [];
  });
  return parts.join(", ") || "the same";
}

function markedLines<Item>({ added, removed, changed }: Changed<Item>, text: (item: Item) => string | false): string[] {
  const groups = Object.entries({ "+": added, "-": removed, "~": changed });
  return groups.flatMap(([mark, items]) => items.flatMap((item) => text(item) || []).map((line) => `${mark} ${line}`));
}
