import { readFileSync, statSync } from "node:fs";
import { z } from "zod";
import { plural, ToolError } from "#engine";
import { trunkOf } from "../../../lib/graph/decisions/branches.js";
import { queryWithDecisions, withDecisions } from "../../../lib/graph/decisions/context.js";
import { languageOf, MAX_SOURCE_BYTES, problemText } from "../../../lib/graph/extract/facts.js";
import { type Changed, EDGE_KINDS } from "../../../lib/graph/model.js";
import { joinWithinBudget, MAX_WALK_DEPTH, MIN_BUDGET, outlineOf } from "../../../lib/graph/search/answer.js";
import { deltaText, graphDiffText } from "../../../lib/graph/search/changes.js";
import { pathOfId } from "../../../lib/graph/search/nodes.js";
import { callersOf, impactOf, neighboursOf, pathBetween } from "../../../lib/graph/search/relations.js";
import { similarTo } from "../../../lib/graph/search/similar.js";
import { searchText } from "../tool.js";
import { DECISION_READS } from "./decisions.js";
import { type GraphTool, graphTool } from "./graph-tool.js";

const EDGES_PER_NODE = 10;

const label = searchText.describe("A name, Class.method, path::name, path:line or a file");
const branch = searchText.optional().describe("Default: the working tree");
const depth = z.int().min(1).max(MAX_WALK_DEPTH);

/** It loads the community finder, which no other tool needs. */
const summaries = () => import("../../../lib/graph/search/summary.js");

const queryGraph = graphTool({
  name: "query_graph",
  description:
    "Find where something is done, from a question in plain words. Gives definitions as path:line, best first, then their callers and callees.",
  input: z.object({
    question: searchText,
    branch,
    depth: depth.min(0).default(1).describe("How many calls to follow"),
    token_budget: z.int().min(MIN_BUDGET).optional(),
  }),
  async read({ question, branch, depth, token_budget = Infinity }, visible) {
    const budget = Math.min(token_budget, visible.budget);
    const corpus = await visible.corpus(branch);
    return (await queryWithDecisions(await visible.graph(), corpus, question, { branch, depth, budget })).text;
  },
});

const getNode = graphTool({
  name: "get_node",
  description: "A symbol's place and signature, with up to ten edges each way.",
  input: z.object({ label, branch }),
  read: async ({ label, branch }, visible) =>
    neighboursOf(await visible.view(branch), label, visible.budget, { most: EDGES_PER_NODE }).text,
});

const getNeighbors = graphTool({
  name: "get_neighbors",
  description: "Every edge to and from a symbol or file, or those of one relation.",
  input: z.object({ label, relation: z.enum(EDGE_KINDS).optional(), branch }),
  read: async ({ label, relation, branch }, visible) =>
    neighboursOf(await visible.view(branch), label, visible.budget, { relation }).text,
});

const findCallers = graphTool({
  name: "find_callers",
  description: "List the places that call a function, or import a file. It misses callbacks and reflection.",
  input: z.object({ symbol: label, branch }),
  read: async ({ symbol, branch }, visible) => callersOf(await visible.view(branch), symbol, visible.budget).text,
});

const getImpact = graphTool({
  name: "get_impact",
  description: "What a change to a symbol or file can break, tests included, nearest first.",
  input: z.object({ label, depth: depth.default(3), branch }),
  read: async ({ label, depth, branch }, visible) =>
    impactOf(await visible.view(branch), label, depth, visible.budget).text,
});

const shortestPath = graphTool({
  name: "shortest_path",
  description: "The shortest chain of calls and other edges from one symbol to another.",
  input: z.object({ source: label, target: label, branch }),
  read: async ({ source, target, branch }, visible) =>
    pathBetween(await visible.view(branch), source, target, visible.budget).text,
});

const getCommunity = graphTool({
  name: "get_community",
  description:
    "The files that work closely together, by a community's number or a member. With neither, all communities.",
  input: z.object({ community_id: z.int().min(0).optional(), label: label.optional(), branch }),
  async read({ community_id, label, branch }, visible) {
    const { communityListing } = await summaries();
    return communityListing(await visible.view(branch), community_id?.toString() ?? label, visible.budget).text;
  },
});

export const sessionSummary = graphTool({
  name: "session_summary",
  description: "The repository's main areas and most used symbols, as they are now.",
  input: z.object({}),
  async read(_, visible) {
    const { summaryOf } = await summaries();
    return (await withDecisions(await visible.graph(), summaryOf(await visible.view()))).text;
  },
});

const diffBranches = graphTool({
  name: "diff_branches",
  description: "The symbols and edges that branch_a adds (+), removes (-) or changes (~), against branch_b.",
  input: z.object({ branch_a: searchText, branch_b: searchText.optional().describe("Default: the main branch") }),
  async read({ branch_a, branch_b }, visible) {
    const graph = await visible.graph();
    const { nodes, edges } = await graph.diff(branch_b ?? (await trunkOf(graph.repository)) ?? "main", branch_a);
    const isVisible = await visible.visibility();
    const shown = {
      nodes: filterChanges(nodes, ({ path }) => isVisible(path)),
      edges: filterChanges(edges, ({ from, to }) => isVisible(pathOfId(from)) && isVisible(pathOfId(to))),
    };
    return joinWithinBudget(visible.budget, graphDiffText(shown).split("\n"));
  },
});

const branchStatus = graphTool({
  name: "branch_status",
  description: "The graph's size, how far each branch is from its base, and the files that it could not parse.",
  input: z.object({}),
  async read(_, visible) {
    const { branch, files, nodes, edges, delta, branches, problems, unsupported } = await (
      await visible.graph()
    ).status();
    const isVisible = await visible.visibility();
    return joinWithinBudget(visible.budget, [
      `${branch}: ${plural(files, "file")}, ${plural(nodes, "node")}, ${plural(edges, "edge")}. Against the base:`,
      ...[{ name: "working tree", delta }, ...branches].map((each) => `  ${each.name}: ${deltaText(each.delta)}`),
      ...unsupported.flatMap(({ language, paths }) => {
        const count = paths.filter(isVisible).length;
        return count ? `Not read, as the graph lacks ${language}: ${plural(count, "file")}` : [];
      }),
      ...problems
        .filter(({ path }) => isVisible(path))
        .map(({ path, problem, line }) => `Not fully read: ${path} (${problemText(problem, line)})`),
    ]);
  },
});

const outline = graphTool({
  name: "outline",
  description: "A source file's definitions with their lines. Use it to pick what to view in a long file.",
  input: z.object({ path: searchText }),
  // It parses the one file, so it also serves ignored files and folders outside git.
  offered: () => true,
  async read({ path }, visible) {
    const real = visible.roots.readable(path);
    const stat = statSync(real);
    if (!stat.isFile() || !languageOf(real)) throw new ToolError(`${path} is not a source file in a known language.`);
    if (stat.size > MAX_SOURCE_BYTES) throw new ToolError(`${path} is over 2 MB, so it has no outline.`);
    const { parseSources } = await import("../../../lib/graph/extract/parse.js");
    const parsed = await parseSources([{ path: real, bytes: readFileSync(real) }]);
    return parsed.map(({ facts }) => outlineOf(facts, visible.budget)).join("");
  },
});

const publicApiTool = graphTool({
  name: "public_api",
  description: "The public classes, functions and types of one of this repository's folders, files or modules.",
  input: z.object({ package: searchText }),
  async read({ package: name }, visible) {
    const { publicApi } = await import("../../../lib/graph/search/public-api.js");
    const isPath = name.startsWith("/") || name.startsWith(".");
    return publicApi(await visible.view(), isPath ? await visible.pathOf(name) : name, visible.budget);
  },
});

const similarCode = graphTool({
  name: "similar_code",
  description: "Functions that look like the one at a line: duplicates, or a pattern to follow.",
  input: z.object({ path: searchText, line: z.int().min(1).default(1) }),
  read: async ({ path, line }, visible) =>
    (await similarTo(await visible.corpus(), await visible.pathOf(path), line, visible.budget)).text,
});

/** An Obsidian vault is for people, so offering these to a run would only cost tokens. */
const never = (): boolean => false;

const generateVault = graphTool({
  name: "generate_obsidian_vault",
  description: "Write the code graph, its branch layers and its decisions as an Obsidian vault, and say where.",
  input: z.object({ branches: z.array(searchText).max(100).optional(), include_decisions: z.boolean().default(true) }),
  offered: never,
  async read({ branches, include_decisions }, visible) {
    const { vaultLine, writeVault } = await import("../../../lib/graph/obsidian/vault.js");
    return vaultLine(await writeVault(await visible.graph(), { branches, decisions: include_decisions }));
  },
});

const vaultStatus = graphTool({
  name: "obsidian_status",
  description: "Where the Obsidian vault is, and how many generated notes it has.",
  input: z.object({}),
  offered: never,
  async read(_, visible) {
    const { vaultOf } = await import("../../../lib/graph/obsidian/vault.js");
    const { ownNotes } = await import("../../../lib/graph/obsidian/files.js");
    const path = vaultOf(await visible.graph());
    return `${path} has ${plural(ownNotes(path).length, "generated note")}.`;
  },
});

export const GRAPH_TOOLS: readonly GraphTool[] = [
  ...[queryGraph, getNode, getNeighbors, findCallers, getImpact, shortestPath, getCommunity],
  ...[sessionSummary, diffBranches, branchStatus, outline, publicApiTool, similarCode],
  ...DECISION_READS,
  { ...generateVault, effect: "record" },
  vaultStatus,
];

function filterChanges<Item>(
  { added, removed, changed }: Changed<Item>,
  keeps: (item: Item) => boolean,
): Changed<Item> {
  return { added: added.filter(keeps), removed: removed.filter(keeps), changed: changed.filter(keeps) };
}
