import type { GraphNode, GraphView } from "../model.js";
import {
  BYTES_PER_TOKEN,
  bytesOf,
  DEFAULT_BUDGET,
  type GraphAnswer,
  locationOf,
  nodeLine,
  printableLine,
  type SourceLocation,
} from "./answer.js";
import { type Corpus, rank } from "./rank.js";
import { neighbours, type WalkStep } from "./walk.js";

export interface QueryOptions {
  budget?: number;
  /** How many calls away from the best matches to follow. */
  depth?: number;
}

export interface QueryResults {
  results: SourceLocation[];
  /** What calls the best matches, and what they call. */
  related: Array<SourceLocation & { relation: "calls" | "called_by"; of: string; guess: boolean }>;
}

const MATCHES_SHARE = 0.65;
const EXPANDED_FILES = 5;
const SYMBOLS_PER_FILE = 3;
const MAX_EACH_WAY = 3;

/** The matches come first and the calls around them after, so that the order of the paths is their rank. */
export async function query(
  corpus: Corpus,
  question: string,
  { budget = DEFAULT_BUDGET, depth = 1 }: QueryOptions = {},
): Promise<GraphAnswer<QueryResults>> {
  const hits = await rank(corpus, question);
  const data: QueryResults = { results: [], related: [] };
  if (hits.length === 0) return { text: "Nothing matches. Try other words.", data };

  const total = budget * BYTES_PER_TOKEN;
  let used = 0;
  const fits = (line: string, limit: number): boolean => {
    if (used + bytesOf(line) > limit) return false;
    used += bytesOf(line);
    return true;
  };

  // A small budget is spent on more files before it is spent on more symbols of one.
  const leaders = hits.slice(0, EXPANDED_FILES);
  const wanted = [
    ...leaders.flatMap(({ nodes }) => nodes.slice(0, 1)).map((node) => ({ node, share: 1 })),
    ...leaders.flatMap(({ nodes }) => nodes.slice(1, SYMBOLS_PER_FILE)).map((node) => ({ node, share: MATCHES_SHARE })),
    ...hits
      .slice(EXPANDED_FILES)
      .flatMap(({ nodes }) => nodes.slice(0, 1).map((node) => ({ node, share: MATCHES_SHARE }))),
  ];
  const shown = new Map<GraphNode, string>();
  for (const { node, share } of wanted) {
    const spellings = share === 1 ? [nodeLine(node), `${node.path}:${node.line}`] : [nodeLine(node)];
    const line = spellings.find((spelling) => fits(spelling, total * share));
    if (line === undefined) break;
    shown.set(node, line);
  }
  const matches = hits.flatMap(({ nodes }) => nodes.filter((node) => shown.has(node)));
  if (matches.length === 0) return { text: "Raise the budget.", data };
  data.results = matches.map(locationOf);
  const lines = matches.map((node) => shown.get(node) ?? "");

  for (const seed of leaders.flatMap(({ nodes }) => nodes.slice(0, 1)).filter((node) => shown.has(node))) {
    let heading = ["", `Around ${seed.qualified || seed.name}:`];
    for (const direction of ["in", "out"] as const)
      for (const { node, guess, depth: level, of } of calls(corpus.view, seed, direction, depth)) {
        const verb = direction === "in" ? "called by" : "calls";
        const line = `${"  ".repeat(level)}${verb} ${node.qualified || node.name}${guess ? " (guess)" : ""} ${node.path}:${node.line}`;
        if (!fits([...heading, line].join("  "), total)) break;
        lines.push(...heading, line);
        heading = [];
        data.related.push({ ...locationOf(node), relation: direction === "in" ? "called_by" : "calls", of, guess });
      }
  }
  return { text: lines.map(printableLine).join("\n"), data };
}

function* calls(
  view: GraphView,
  { id }: GraphNode,
  direction: "in" | "out",
  depth: number,
  trail: readonly string[] = [id],
): Generator<WalkStep & { of: string }> {
  if (trail.length > depth) return;
  const steps = neighbours(view, id, direction).filter(
    ({ edge, node }) => edge.kind === "calls" && !trail.includes(node.id),
  );
  for (const step of steps.slice(0, MAX_EACH_WAY)) {
    yield { ...step, depth: trail.length, of: id };
    if (!step.guess) yield* calls(view, step.node, direction, depth, [...trail, step.node.id]);
  }
}
