import { OutlastError } from "#engine";
import type { GraphNode } from "../model.js";
import { type GraphAnswer, joinWithinBudget, locationOf, nodeLine, type SourceLocation } from "./answer.js";
import { byLocation } from "./nodes.js";
import { type Corpus, scoreFiles } from "./rank.js";
import { countTerms } from "./terms.js";

const MAX_TERMS = 64;
const MAX_FILES = 40;
const MAX_SHOWN = 10;
const MIN_LIKENESS = 0.2;

/** Functions that share the most words with the one at the line or, if none is there, the next. */
export async function similarTo(
  corpus: Corpus,
  path: string,
  line: number,
  budget: number,
): Promise<GraphAnswer<Array<SourceLocation & { likeness: number }>>> {
  const functionsIn = (file: string): GraphNode[] =>
    corpus.view.nodesIn(file).filter(({ kind }) => kind === "function" || kind === "method");
  const onwards = functionsIn(path).filter(({ end }) => end >= line);
  const target = onwards.findLast((node) => node.line <= line) ?? onwards[0];
  if (!target) throw new OutlastError(`The graph has no function in ${path} at or after line ${line}.`);

  const [text = ""] = await corpus.read([path]);
  const own = termsIn(target, text.split("\n"));
  const { scores } = scoreFiles(corpus, new Map([...own].slice(0, MAX_TERMS).map((term) => [term, 1])));
  const best = [...scores].sort(([, a], [, b]) => b - a).slice(0, MAX_FILES);
  const paths = [...new Set([path, ...best.map(([file]) => file)])];
  const texts = await corpus.read(paths);

  const overlaps = (node: GraphNode): boolean =>
    node.path === path && node.line <= target.end && target.line <= node.end;
  const alike = paths
    .flatMap((file, index) => {
      const lines = texts[index]?.split("\n") ?? [];
      return functionsIn(file).map((node) => ({ node, likeness: jaccard(own, termsIn(node, lines)) }));
    })
    .filter(({ node, likeness }) => likeness >= MIN_LIKENESS && !overlaps(node))
    .sort((a, b) => b.likeness - a.likeness || byLocation(a.node, b.node))
    .slice(0, MAX_SHOWN);
  const lines = alike.map(({ node, likeness }) => `${nodeLine(node)} [${Math.round(likeness * 100)}%]`);
  const heading = alike.length > 0 ? `Like ${target.id}, by shared words:` : `Nothing is much like ${target.id}.`;
  return {
    text: joinWithinBudget(budget, [heading, ...lines]),
    data: alike.map(({ node, likeness }) => ({ ...locationOf(node), likeness })),
  };
}

function termsIn({ line, end }: GraphNode, lines: readonly string[]): Set<string> {
  return new Set(countTerms(lines.slice(line - 1, end).join("\n")).keys());
}

function jaccard(a: Set<string>, b: Set<string>): number {
  const shared = [...b].filter((term) => a.has(term)).length;
  return shared / (a.size + b.size - shared || 1);
}
