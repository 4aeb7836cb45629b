import { groupBy, OutlastError, oneLine, plural } from "#engine";
import type { GraphEdge, GraphNode, GraphView } from "../model.js";
import { type GraphAnswer, joinWithinBudget, locationOf, type SourceLocation } from "./answer.js";
import { type Community, communitiesOf } from "./communities.js";
import { findNode, isTestPath } from "./nodes.js";

export interface Summary {
  branch: string;
  commit: string | null;
  files: number;
  symbols: number;
  /** Those that the most other source files use. */
  central: SourceLocation[];
  communities: Array<{ id: number; name: string; files: number }>;
}

const COMMUNITIES_BUDGET = 190;
const SYMBOLS_BUDGET = 190;
const MAX_SYMBOLS = 10;
const MAX_COMMUNITIES = 10;
const LEADING_PARTS = 3;

/** About 400 tokens, whatever the size of the repository. */
export function summaryOf(view: GraphView): GraphAnswer<Summary> {
  const [nodes, edges, files] = [view.nodes(), view.edges(), view.files().length];
  const central = mostUsed(nodes, edges).slice(0, MAX_SYMBOLS);
  const areas = communitiesOf(view, edges).flatMap((community) => {
    const source = community.files.filter((path) => !isTestPath(path));
    return community.files.length > 1 && source.length > 0 ? [{ ...community, source }] : [];
  });
  areas.sort((a, b) => b.source.length - a.source.length);
  const data: Summary = {
    branch: view.branch,
    commit: view.commit ?? null,
    files,
    symbols: nodes.length - files,
    central: central.map(locationOf),
    communities: areas.slice(0, MAX_COMMUNITIES).map(({ id, name, files }) => ({ id, name, files: files.length })),
  };

  const at = view.commit ? `at ${view.commit.slice(0, 8)}` : "with no commit yet";
  const section = (title: string, budget: number, lines: string[]): string[] =>
    lines.length > 0 ? [joinWithinBudget(budget, [title, ...lines])] : [];
  const text = [
    joinWithinBudget(60, [
      `${oneLine(view.branch, 60)} ${at}: ${plural(files, "source file")}, ${plural(data.symbols, "symbol")}.`,
    ]),
    ...section(
      "Communities of files:",
      COMMUNITIES_BUDGET,
      areas.map((area) => communityLine(area, area.source)),
    ),
    ...section(
      "Most used:",
      SYMBOLS_BUDGET,
      central.map(({ path, line, qualified }) => `  ${path}:${line} ${qualified}`),
    ),
  ];
  return { text: text.join("\n"), data };
}

/** Every community of several files or, given an id or a label, the files of one. */
export function communityListing(view: GraphView, which: string | undefined, budget: number): GraphAnswer<Community[]> {
  const all = communitiesOf(view);
  if (which === undefined) {
    const data = all.filter(({ files }) => files.length > 1);
    const lines = data.map((community) => communityLine(community, community.files).trim());
    return { text: joinWithinBudget(budget, lines) || "No file uses another.", data };
  }
  const path = /^\d+$/.test(which) ? undefined : findNode(view, which).path;
  const found = path ? all.find(({ files }) => files.includes(path)) : all[Number(which)];
  if (!found) throw new OutlastError(`There is no community ${which}: there are ${all.length}, counted from 0.`);
  const heading = `#${found.id} ${found.name} has ${plural(found.files.length, "file")}, the most connected first:`;
  return { text: joinWithinBudget(budget, [heading, ...found.files]), data: [found] };
}

/** Names what its folder holds most of: subfolders by size, then the most connected files. */
function communityLine({ id, name, files }: Community, members: readonly string[]): string {
  const folder = name.endsWith("/") ? name : "";
  const inside = members.filter((each) => each !== name && each.startsWith(folder));
  const byPart = groupBy(inside, (path) => path.slice(folder.length).replace(/\/.*/s, "/"));
  const parts = [...byPart].sort(([, a], [, b]) => b.length - a.length).map(([part]) => part);
  return [`  #${id} ${name} (${files.length})`, parts.slice(0, LEADING_PARTS).join(" ")].filter(Boolean).join(": ");
}

function mostUsed(nodes: readonly GraphNode[], edges: readonly GraphEdge[]): GraphNode[] {
  const byId = new Map(nodes.filter(({ path }) => !isTestPath(path)).map((node) => [node.id, node]));
  const users = new Map<GraphNode, Set<string>>();
  for (const { from, to, kind, guess } of edges) {
    const [user, used] = [byId.get(from), byId.get(to)];
    if (user && used && !guess && kind !== "contains" && used.kind !== "file")
      users.set(used, (users.get(used) ?? new Set<string>()).add(user.path));
  }
  const symbols = [...byId.values()].filter(({ kind }) => kind !== "file");
  const uses = (node: GraphNode): number => users.get(node)?.size ?? 0;
  return symbols.sort((a, b) => uses(b) - uses(a) || (a.id < b.id ? -1 : 1));
}
