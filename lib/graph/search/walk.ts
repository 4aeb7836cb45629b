import type { GraphEdge, GraphNode, GraphView } from "../model.js";
import { byLocation } from "./nodes.js";

/** A node, and the edge by which a walk came to it. */
export interface WalkStep {
  node: GraphNode;
  edge: GraphEdge;
  depth: number;
  /** This edge, or one on the way to it, is a guess. */
  guess: boolean;
}

export type Direction = "in" | "out";

const MAX_STEPS = 5000;

/** Certain edges before guesses, and source before tests. */
export function neighbours(view: GraphView, id: string, direction: Direction): WalkStep[] {
  const edges = direction === "in" ? view.edgesTo(id) : view.edgesFrom(id);
  const steps = edges.flatMap((edge) => {
    const node = view.node(direction === "in" ? edge.from : edge.to);
    return node ? [{ node, edge, depth: 1, guess: edge.guess }] : [];
  });
  return steps.sort((a, b) => Number(a.guess) - Number(b.guess) || byLocation(a.node, b.node));
}

export function isUse({ edge }: WalkStep): boolean {
  return edge.kind !== "contains";
}

/** What calls, inherits from or imports the node or anything in it, and what uses those in turn. Nearest first. */
export function impact(view: GraphView, target: GraphNode, depth: number): { steps: WalkStep[]; complete: boolean } {
  const inside = view
    .nodesIn(target.path)
    .filter(
      ({ id, qualified }) => target.kind === "file" || id === target.id || qualified.startsWith(`${target.qualified}.`),
    );
  const seen = new Set(inside.map(({ id }) => id));
  const steps: WalkStep[] = [];
  let frontier = inside.map((node) => ({ node, guess: false }));
  for (let level = 1; level <= depth && steps.length < MAX_STEPS; level++) {
    const reached = frontier.flatMap(({ node, guess }) =>
      neighbours(view, node.id, "in").map((step) => ({ ...step, depth: level, guess: guess || step.guess })),
    );
    const next = reached
      .filter(isUse)
      .sort((a, b) => Number(a.guess) - Number(b.guess) || byLocation(a.node, b.node))
      .filter(({ node }) => !seen.has(node.id) && seen.add(node.id));
    steps.push(...next);
    frontier = next;
  }
  return { steps, complete: steps.length < MAX_STEPS };
}

/** The fewest edges that lead from one node to the other, each in its own direction. Undefined if none do. */
export function shortestPath(view: GraphView, source: GraphNode, target: GraphNode): GraphEdge[] | undefined {
  const arrivals = new Map<string, GraphEdge | undefined>([[source.id, undefined]]);
  // A Map's iterator also visits what is added on the way, which makes it the queue.
  for (const id of arrivals.keys()) {
    if (arrivals.has(target.id)) break;
    const edges = view.edgesFrom(id).toSorted((a, b) => Number(a.guess) - Number(b.guess));
    for (const edge of edges) if (!arrivals.has(edge.to)) arrivals.set(edge.to, edge);
  }
  if (!arrivals.has(target.id)) return undefined;
  const path: GraphEdge[] = [];
  for (let edge = arrivals.get(target.id); edge; edge = arrivals.get(edge.from)) path.unshift(edge);
  return path;
}
