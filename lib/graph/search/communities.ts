import { posix } from "node:path";
import { UndirectedGraph } from "graphology";
import louvain from "graphology-communities-louvain";
import { chance, groupBy } from "#engine";
import type { GraphEdge, GraphView } from "../model.js";

/** Files that use each other more than they use the rest. A symbol is in the community of its file. */
export interface Community {
  /** By size: 0 is the largest. */
  id: number;
  /** The folder that holds most of its files, or else its central file. Two communities can share one. */
  name: string;
  /** The most connected first. */
  files: string[];
}

const SEED = 42;
/** A community of more than this share of the files says little, and is split once more. */
const MAX_SHARE = 0.25;
const MIN_SPLIT = 10;

/** The same graph gives the same communities, in whatever order it was built. A file with no edge is one by itself. */
export function communitiesOf(view: GraphView, edges: readonly GraphEdge[] = view.edges()): Community[] {
  const paths = view.files().map(({ path }) => path);
  const links = linksBetween(paths.sort(), edges);
  const largest = Math.max(MIN_SPLIT, paths.length * MAX_SHARE);
  const degree = new Map<string, number>();
  for (const { ends } of links) for (const path of ends) degree.set(path, (degree.get(path) ?? 0) + 1);

  return partition(paths, links)
    .flatMap((files) => (files.length > largest ? partition(files, links) : [files]))
    .sort((a, b) => b.length - a.length)
    .map((members, id) => {
      const files = members.toSorted((a, b) => (degree.get(b) ?? 0) - (degree.get(a) ?? 0));
      return { id, name: nameOf(files), files };
    });
}

interface Link {
  ends: [string, string];
  weight: number;
}

function linksBetween(paths: readonly string[], edges: readonly GraphEdge[]): Link[] {
  const positions = new Map(paths.map((path, position) => [path, position]));
  const positionOf = (id: string): number | undefined =>
    positions.get(id) ?? positions.get(id.slice(0, id.lastIndexOf("::")));
  const weights = new Map<number, number>();
  for (const { from, to, guess } of edges) {
    const [a, b] = [positionOf(from), positionOf(to)];
    if (guess || a === undefined || b === undefined || a === b) continue;
    const pair = Math.min(a, b) * paths.length + Math.max(a, b);
    weights.set(pair, (weights.get(pair) ?? 0) + 1);
  }
  const pathAt = (position: number): string => paths[position] as string;
  return [...weights]
    .sort(([a], [b]) => a - b)
    .map(([pair, weight]) => ({
      ends: [pathAt(Math.floor(pair / paths.length)), pathAt(pair % paths.length)],
      weight,
    }));
}

function partition(paths: readonly string[], links: readonly Link[]): string[][] {
  const graph = new UndirectedGraph();
  for (const path of paths) graph.addNode(path);
  for (const { ends, weight } of links)
    if (ends.every((path) => graph.hasNode(path))) graph.addEdge(...ends, { weight });
  let draws = 0;
  // The package is CommonJS, and declares its one export as a default.
  const found = (louvain as unknown as typeof louvain.default)(graph, { rng: () => chance(SEED, draws++) });
  return [...groupBy(paths, (path) => found[path]).values()];
}

function nameOf(files: readonly string[]): string {
  const counts = new Map<string, number>();
  for (const path of files)
    for (let folder = posix.dirname(path); folder !== "."; folder = posix.dirname(folder))
      counts.set(folder, (counts.get(folder) ?? 0) + 1);
  const [deepest] = [...counts.keys()]
    .filter((folder) => (counts.get(folder) ?? 0) * 2 > files.length)
    .sort((a, b) => b.length - a.length);
  return files.length > 1 && deepest ? `${deepest}/` : (files[0] ?? "");
}
