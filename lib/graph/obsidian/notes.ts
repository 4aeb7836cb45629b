import { createHash } from "node:crypto";
import { groupBy, oneLine, plural } from "#engine";
import { type Decision, decisionMarkdown, escapeMarkdown } from "../decisions/decision.js";
import type { EdgeKind, GraphDiff, GraphEdge, GraphNode } from "../model.js";
import type { Community } from "../search/communities.js";

export interface Contents {
  /** The branch that `nodes` and `edges` are of. */
  base: string;
  nodes: GraphNode[];
  edges: GraphEdge[];
  communities: Community[];
  layers: Array<{ branch: string; diff: GraphDiff }>;
  decisions: Decision[];
}

export interface ObsidianNote {
  /** In the vault, without `.md`. */
  path: string;
  tags: string[];
  body: string;
}

type Linker = (id: string) => string;
/** The edges that leave each node, and those that reach it. */
type Ends = Record<"from" | "to", Map<string, GraphEdge[]>>;

export const INDEX = "Outlast";
const CHANGES = ["added", "changed", "removed"] as const;
const MAX_BYTES = 120;
/** What Obsidian reads as link syntax, what some file system refuses, and dots that would hide a note or leave its folder. */
const UNSAFE = /[[\]#^|\\/:*?"<>`%$\p{C}]|^[. ]|[. ]$|\.(?=md$)/giu;
const HEADINGS: Record<EdgeKind, [out: string, into: string]> = {
  contains: ["Contains", "Defined in"],
  imports: ["Imports", "Imported by"],
  calls: ["Calls", "Called by"],
  inherits: ["Inherits from", "Inherited by"],
};

/** A link is made only from a table of the notes that are written, so every link resolves. */
export function notesOf({ base, nodes, edges, communities, layers, decisions }: Contents): ObsidianNote[] {
  const names = new Names();
  const code = withPaths(nodes, (node) => names.claim("Code", ...partsOf(node)));
  const toCode = linker(code, escapeMarkdown);
  const touching = byEnd(edges);
  const groups = communities
    .filter(({ files }) => files.length > 1)
    .map((group) => ({ ...group, path: names.claim("Communities", `${group.id} ${group.name.replace(/\/$/, "")}`) }));
  const tagOf = new Map(groups.flatMap(({ id, files }) => files.map((path) => [path, [`community/${id}`]])));

  const codeNotes = [...code.values()].map(({ item, path }) => ({
    path,
    tags: [item.kind, ...(tagOf.get(item.path) ?? [])],
    body: nodeBody(item) + edgeSections(item, touching, toCode),
  }));
  const communityNotes = groups.map(({ id, name, files, path }) => ({
    path,
    tags: [`community/${id}`],
    body: `# ${escapeMarkdown(name)}\n${section("Files, the most connected first", files.map(toCode))}`,
  }));
  const layerNotes = layers.map((layer) => layerOf(layer, base, names, toCode));

  const decided = withPaths(decisions, ({ id, question }) =>
    names.claim("Decisions", `${oneLine(question, 60)} ${id}`),
  );
  const toDecision = linker(decided, toCode);
  const decisionNotes = [...decided.values()].map(({ item, path }) => ({
    path,
    tags: [`decision/${item.status}`],
    body: decisionMarkdown(item, "#", toDecision),
  }));

  const listed = (notes: readonly ObsidianNote[]) =>
    notes.map(({ path }) => wikilink(path, path.replace(/^\w+\//, "")));
  const alone = nodes.filter(({ kind, path }) => kind === "file" && !tagOf.has(path)).map(({ id }) => toCode(id));
  const index = [
    `# The code graph of ${escapeMarkdown(base)}\n\n${plural(nodes.length, "node")} and ${plural(edges.length, "edge")}.\n`,
    section("Communities", listed(communityNotes)),
    section("Branches", listed(layerNotes.flatMap((notes) => notes.slice(0, 1)))),
    section("Decisions", [...decided.keys()].map(toDecision)),
    section("Files in no community", alone),
  ];
  return [
    { path: INDEX, tags: [], body: index.join("") },
    ...codeNotes,
    ...communityNotes,
    ...layerNotes.flat(),
    ...decisionNotes,
  ];
}

/** The branch's own note, then one for each node that it adds, changes or removes. */
function layerOf(
  { branch, diff }: Contents["layers"][number],
  base: string,
  names: Names,
  toCode: Linker,
): ObsidianNote[] {
  const path = names.claim("Branches", branch);
  const nodes = CHANGES.flatMap((change) => diff.nodes[change].map((node) => ({ ...node, change })));
  const own = withPaths(nodes, (node) => names.claim(...path.split("/"), ...partsOf(node)));
  const link = linker(own, toCode);
  const touching = byEnd(diff.edges.added);
  const edgeLine = ({ from, kind, to }: GraphEdge) => (kind === "contains" ? [] : `${link(from)} ${kind} ${link(to)}`);
  const sections = CHANGES.flatMap((change) => [
    section(
      `Nodes ${change}`,
      diff.nodes[change].map(({ id }) => link(id)),
    ),
    section(`Edges ${change}`, diff.edges[change].flatMap(edgeLine)),
  ]);
  const body = `# ${escapeMarkdown(branch)}\n\nWhat changed since it left ${escapeMarkdown(base)}.\n${sections.join("") || "\nNothing.\n"}`;
  const notes = [...own.values()].map(({ item, path: notePath }) => {
    const before = item.change === "added" ? "" : ` In the base: ${toCode(item.id)}.`;
    const origin = `\nThis is ${item.change} on ${wikilink(path, branch)}.${before}\n`;
    return {
      path: notePath,
      tags: [`change/${item.change}`],
      body: nodeBody(item) + origin + edgeSections(item, touching, link),
    };
  });
  return [{ path, tags: ["branch"], body }, ...notes];
}

function withPaths<Item extends { id: string }>(items: readonly Item[], pathOf: (item: Item) => string) {
  return new Map(items.map((item) => [item.id, { item, path: pathOf(item) }]));
}

function linker(table: Map<string, { item: GraphNode | Decision; path: string }>, otherwise: Linker): Linker {
  return (id) => {
    const { item, path = "" } = table.get(id) ?? {};
    if (!item) return otherwise(id);
    return wikilink(path, "question" in item ? item.question : item.qualified || item.path);
  };
}

function partsOf({ path, qualified }: GraphNode): string[] {
  return [...path.split("/"), ...(qualified ? [qualified] : [])];
}

function nodeBody({ kind, path, line, qualified, signature }: GraphNode): string {
  if (kind === "file") return `# ${escapeMarkdown(path)}\n`;
  return `# ${escapeMarkdown(qualified)}\n\n${escapeMarkdown(signature)}\n\nA ${kind} at ${escapeMarkdown(path)}:${line}.\n`;
}

function byEnd(edges: readonly GraphEdge[]): Ends {
  return { from: groupBy(edges, ({ from }) => from), to: groupBy(edges, ({ to }) => to) };
}

function edgeSections({ id }: GraphNode, touching: Ends, link: Linker): string {
  const lines = (kind: string, near: "from" | "to", far: "from" | "to"): string[] =>
    (touching[near].get(id) ?? [])
      .filter((edge) => edge.kind === kind)
      .map((edge) => link(edge[far]) + (edge.guess ? " (guess)" : ""));
  return Object.entries(HEADINGS)
    .map(([kind, [out, into]]) => section(out, lines(kind, "from", "to")) + section(into, lines(kind, "to", "from")))
    .join("");
}

function section(heading: string, items: readonly string[]): string {
  return items.length > 0 ? `\n## ${heading}\n\n${items.map((item) => `- ${item}\n`).join("")}` : "";
}

/** Gives each note a path that a wikilink can spell, and that is its own even where case is ignored. */
class Names {
  private readonly taken = new Set<string>();

  claim(...parts: string[]): string {
    const plain = parts.map(safe).join("/");
    let path = plain;
    for (let copy = 2; this.taken.has(path.toLowerCase()); copy++) path = `${plain} (${copy})`;
    this.taken.add(path.toLowerCase());
    return path;
  }
}

/** A wikilink's label has no escapes, so harmless punctuation is left bare and the rest becomes spaces. */
function wikilink(note: string, label: string): string {
  const shown = escapeMarkdown(label)
    .replace(/\\([_&~$*#^=%:])/g, "$1")
    .replace(/\\./g, " ");
  return `[[${note}|${shown}]]`;
}

function safe(part: string): string {
  const name = part.normalize("NFC").replace(UNSAFE, "_") || "_";
  if (Buffer.byteLength(name) <= MAX_BYTES) return name;
  return `${[...name].slice(0, 25).join("")}-${createHash("sha1").update(part).digest("hex").slice(0, 8)}`;
}
