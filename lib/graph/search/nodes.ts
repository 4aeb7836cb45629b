import { OutlastError, oneLine } from "#engine";
import { memoized } from "../memoized.js";
import type { GraphEdge, GraphNode, GraphView } from "../model.js";

const TEST_FOLDER =
  /(^|\/)(tests|__tests__|specs?|testdata|e2e)\/|^(([^/]+\/){2})?test\/|(^|\/)src\/(common|jvm|android|js|native)?test\//i;
const TEST_NAME =
  /(^|\/)(test_[^/]*|tests\.py|conftest\.py)$|[._](test|spec)\.\w+$|[a-z]Tests?\.(java|kt|scala|swift|cs|php)$|[a-z](Spec|Suite)\.(kt|scala)$/;
const MAX_CHOICES = 8;

export function isTestPath(path: string): boolean {
  return TEST_FOLDER.test(path) || TEST_NAME.test(path);
}

/** Source before tests, then by path and line. */
export function byLocation(a: GraphNode, b: GraphNode): number {
  if (a.path === b.path) return a.line - b.line;
  return Number(isTestPath(a.path)) - Number(isTestPath(b.path)) || (a.path < b.path ? -1 : 1);
}

/** Every node that a label can mean: a path or the end of one, a name, `Ledger.post`, `path::name` or `path:line`. */
export function findNodes(view: GraphView, typed: string): GraphNode[] {
  const label = typed.trim().replace(/^\.\/|\(\)$/g, "");
  const [, path = "", line] = /^(.+):(\d+)$/.exec(label) ?? [];
  const sought = [
    () => view.node(label) ?? [],
    () => (line ? (nodeAt(view, path, Number(line)) ?? []) : []),
    () => view.named(label),
    () => view.files().flatMap(({ path }) => (path.endsWith(`/${label}`) && view.node(path)) || []),
    () => view.named(label.split(/[.:]/).at(-1) ?? "").filter((node) => matchesDottedName(node, label)),
  ];
  for (const seek of sought) {
    const found = [seek()].flat();
    if (found.length > 0) return found.sort(byLocation);
  }
  throw new OutlastError(`No symbol or source file is named ${oneLine(label, 200)}. Look it up with a query.`);
}

/** The one node that a label means. A function wins over methods of its name, and source over tests. */
export function findNode(view: GraphView, label: string): GraphNode {
  const all = findNodes(view, label);
  const whole = all.filter(({ qualified, path }) => qualified === label && !isTestPath(path));
  const [first, ...others] = whole.length > 0 ? whole : all;
  if (first && others.every(({ path }) => isTestPath(path) && !isTestPath(first.path))) return first;
  const choices = [first, ...others].slice(0, MAX_CHOICES).map((node) => node?.id);
  throw new OutlastError(`${label} has ${others.length + 1} meanings. Give one, such as ${choices.join(", ")}.`);
}

/** The innermost symbol that holds the line, or else the file. */
function nodeAt(view: GraphView, path: string, line: number): GraphNode | undefined {
  const [file, ...symbols] = view.nodesIn(path);
  return symbols.filter((node) => node.line <= line && line <= node.end).sort((a, b) => b.line - a.line)[0] ?? file;
}

/** Whether the label is the node's name behind the end of its module, as in `books.ledger.Ledger.post`. */
function matchesDottedName({ path, qualified }: GraphNode, label: string): boolean {
  const dotted = (text: string): string => `.${text.replace(/::|\//g, ".")}`;
  return [path, path.replace(/\.\w+$/, "")].some((module) => dotted(`${module}.${qualified}`).endsWith(dotted(label)));
}

export function pathOfId(id: string): string {
  return id.replace(/(?<=\.\w+)::.*$/s, "");
}

/** The view without the files that `isVisible` refuses, nor any edge to them. */
export function restrictView(view: GraphView, isVisible: (path: string) => boolean): GraphView {
  const showsPath = memoized(isVisible);
  const shows = ({ path }: { path: string }): boolean => showsPath(path);
  const joins = ({ from, to }: GraphEdge): boolean => showsPath(pathOfId(from)) && showsPath(pathOfId(to));
  return {
    branch: view.branch,
    commit: view.commit,
    node: (id) => [view.node(id)].find((node) => node && shows(node)),
    named: (name) => view.named(name).filter(shows),
    nodesIn: (path) => view.nodesIn(path).filter(shows),
    facts: (path) => (showsPath(path) ? view.facts(path) : undefined),
    edgesFrom: (id) => view.edgesFrom(id).filter(joins),
    edgesTo: (id) => view.edgesTo(id).filter(joins),
    file: (path) => [view.file(path)].find((file) => file && shows(file)),
    files: () => view.files().filter(shows),
    nodes: () => view.nodes().filter(shows),
    edges: () => view.edges().filter(joins),
  };
}
