import type { GraphEdge, GraphNode, GraphView } from "../model.js";
import { byLocation } from "./nodes.js";
import { Overrides } from "./overrides.js";

/** A node, and the edge by which a walk came to it. */
export interface WalkStep {
  node: GraphNode;
  edge: GraphEdge;
  depth: number;
  /** This edge, or one on the way to it, is a guess. */
  guess: boolean;
  /** The node calls this method, which the one that the walk came from overrides or implements. */
  through?: GraphNode;
  /** The node overrides or implements this method. */
  overrides?: GraphNode;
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
  return steps.sort(certainFirst);
}

export function isUse({ edge }: WalkStep): boolean {
  return edge.kind !== "contains";
}

/** What uses the node directly, and then what can call it through a method that it overrides or implements. */
export function usesOf(view: GraphView, target: GraphNode, overrides = new Overrides(view)): WalkStep[] {
  const direct = neighbours(view, target.id, "in").filter(isUse);
  const indirect = overrides.above(target).flatMap((base) =>
    neighbours(view, base.node.id, "in").flatMap((step) => {
      const line = step.edge.kind === "calls" && overrides.lineOfCall(step.node, step.edge, target);
      return line ? { ...step, edge: { ...step.edge, line }, guess: step.guess || base.guess, through: base.node } : [];
    }),
  );
  const seen = new Set(direct.flatMap(({ node, guess }) => (guess ? [] : node.id)));
  const added = indirect.sort(certainFirst).filter(({ node }) => !seen.has(node.id) && seen.add(node.id));
  return [...direct.filter((step) => !step.guess || !added.some(({ node }) => node.id === step.node.id)), ...added];
}

function overridesOf(base: GraphNode, overrides: Overrides): WalkStep[] {
  return overrides.below(base).map(({ node, guess }) => {
    const edge: GraphEdge = { from: node.id, to: base.id, kind: "inherits", guess, line: node.line };
    return { node, edge, depth: 1, guess, overrides: base };
  });
}

function certainFirst(a: WalkStep, b: WalkStep): number {
  return Number(a.guess) - Number(b.guess) || byLocation(a.node, b.node);
}

/** What to say after a step's place: how it was reached, if not by a plain and certain edge. */
export function remarksOf({ through, overrides, guess }: WalkStep): string {
  const how = through ? ` (through ${through.qualified})` : overrides ? ` (overrides ${overrides.qualified})` : "";
  return guess ? `${how} (guess)` : how;
}

/** What calls, overrides, inherits from or imports the node or anything in it, and what uses those. Nearest first. */
export function impact(view: GraphView, target: GraphNode, depth: number): { steps: WalkStep[]; complete: boolean } {
  const inside = view
    .nodesIn(target.path)
    .filter(
      ({ id, qualified }) => target.kind === "file" || id === target.id || qualified.startsWith(`${target.qualified}.`),
    );
  const seen = new Set(inside.map(({ id }) => id));
  const overrides = new Overrides(view);
  const steps: WalkStep[] = [];
  let frontier = inside.map((node) => ({ node, guess: false }));
  for (let level = 1; level <= depth && steps.length < MAX_STEPS; level++) {
    const reached = frontier.flatMap(({ node, guess }) =>
      // A method that only uses what changed is no reason to look at its overrides.
      [...(level === 1 ? overridesOf(node, overrides) : []), ...usesOf(view, node, overrides)].map((step) => ({
        ...step,
        depth: level,
        guess: guess || step.guess,
      })),
    );
    const next = reached.sort(certainFirst).filter(({ node }) => !seen.has(node.id) && seen.add(node.id));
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
