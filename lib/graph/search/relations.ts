import { plural } from "#engine";
import type { EdgeKind, GraphView } from "../model.js";
import { type GraphAnswer, joinWithinBudget, locationOf, nodeLine, type SourceLocation } from "./answer.js";
import { findNode, findNodes, isTestPath } from "./nodes.js";
import { Overrides } from "./overrides.js";
import { type Direction, impact, isUse, neighbours, remarksOf, shortestPath, usesOf, type WalkStep } from "./walk.js";

export type Related = SourceLocation & {
  relation: string;
  guess: boolean;
  depth: number;
  /** The id of the base or interface method that the place calls, if it does not call the symbol itself. */
  through?: string;
};

const VERBS: Record<EdgeKind, Record<Direction, string>> = {
  calls: { out: "calls", in: "called by" },
  imports: { out: "imports", in: "imported by" },
  inherits: { out: "inherits", in: "inherited by" },
  contains: { out: "contains", in: "contained in" },
};

const MAX_MEANINGS = 20;

/** An incoming edge is located at the use, and an outgoing edge at its target's definition. */
function toRelated({ node, edge, guess, depth, through, overrides }: WalkStep, direction: Direction): Related {
  const line = direction === "in" && edge.kind !== "contains" ? edge.line : node.line;
  const relation = overrides ? "overridden_by" : VERBS[edge.kind][direction].replace(" ", "_");
  return { ...locationOf(node), line, relation, guess, depth, ...(through && { through: through.id }) };
}

function siteLine({ path, line, name, kind }: Related, remarks: string): string {
  return `${path}:${line}${kind === "file" ? "" : ` ${name}`}${remarks}`;
}

function useLine(step: WalkStep): string {
  return siteLine(toRelated(step, "in"), remarksOf(step));
}

function edgeLine(each: Related): string {
  return `  ${each.relation.replace("_", " ")} ${siteLine(each, each.guess ? " (guess)" : "")}`;
}

/** Of every symbol with that name, since a caller of one override may reach any. */
export function callersOf(
  view: GraphView,
  label: string,
  budget: number,
): GraphAnswer<Array<Related & { of: string }>> {
  const overrides = new Overrides(view);
  const groups = findNodes(view, label).map((target) => ({
    target,
    sites: usesOf(view, target, overrides).filter(
      ({ edge }) => edge.kind === (target.kind === "file" ? "imports" : "calls"),
    ),
  }));
  const lines = groups.flatMap(({ target, sites }) =>
    groups.length > 1 && sites.length > 0
      ? [`Of ${target.id}:`, ...sites.map((site) => `  ${useLine(site)}`)]
      : sites.map(useLine),
  );
  const none = `The graph knows of no call to ${label}. It misses calls through callbacks and reflection.`;
  return {
    text: joinWithinBudget(budget, lines.length > 0 ? lines : [none]),
    data: groups.flatMap(({ target, sites }) => sites.map((step) => ({ ...toRelated(step, "in"), of: target.id }))),
  };
}

export function impactOf(view: GraphView, label: string, depth: number, budget: number): GraphAnswer<Related[]> {
  const target = findNode(view, label);
  const { steps, complete } = impact(view, target, depth);
  const data = steps.map((step) => toRelated(step, "in"));
  const paths = [...new Set(data.map(({ path }) => path))];
  const reach = `${complete ? "" : "at least "}${plural(data.length, "place")} in ${plural(paths.length, "file")}`;
  const lines = steps.flatMap((each, index) => [
    ...(each.depth === data[index - 1]?.depth ? [] : [`${plural(each.depth, "step")} away:`]),
    `  ${useLine(each)}`,
  ]);
  const heading = `A change to ${target.id} can reach ${reach}, with ${plural(paths.filter(isTestPath).length, "test file")}.`;
  return { text: joinWithinBudget(budget, [heading, ...lines]), data };
}

/** Each node that the label means, with at most `most` edges each way. Uses come before members. */
export function neighboursOf(
  view: GraphView,
  label: string,
  budget: number,
  { most = Infinity, relation }: { most?: number; relation?: EdgeKind } = {},
): GraphAnswer<Array<SourceLocation & { edges: Related[] }>> {
  const lines: string[] = [];
  const nodes = findNodes(view, label);
  const data = nodes.slice(0, MAX_MEANINGS).map((node) => {
    lines.push(nodeLine(node));
    const edges = (["out", "in"] as const).flatMap((direction) => {
      const steps = neighbours(view, node.id, direction).filter(({ edge }) => !relation || edge.kind === relation);
      const all = steps.sort((a, b) => Number(isUse(b)) - Number(isUse(a))).map((step) => toRelated(step, direction));
      lines.push(...all.slice(0, most).map(edgeLine));
      if (all.length > most) lines.push(`  … and ${all.length - most} more`);
      return all.slice(0, most);
    });
    return { ...locationOf(node), edges };
  });
  return { text: joinWithinBudget(budget, [...lines, ...nodes.slice(MAX_MEANINGS).map(nodeLine)]), data };
}

/** The data is null when there is no path. */
export function pathBetween(view: GraphView, from: string, to: string, budget: number): GraphAnswer<Related[] | null> {
  const [source, target] = [findNode(view, from), findNode(view, to)];
  const edges = shortestPath(view, source, target);
  if (!edges) {
    const reverse = shortestPath(view, target, source) ? " There is a path the other way." : "";
    return {
      text: joinWithinBudget(budget, [`No path leads from ${source.id} to ${target.id}.${reverse}`]),
      data: null,
    };
  }
  const data = edges.flatMap((edge, index) => {
    const node = view.node(edge.to);
    return node ? [toRelated({ node, edge, depth: index + 1, guess: edge.guess }, "out")] : [];
  });
  return { text: joinWithinBudget(budget, [nodeLine(source), ...data.map(edgeLine)]), data };
}
