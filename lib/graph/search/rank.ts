import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { decode } from "../extract/decode.js";
import type { Graph } from "../graph.js";
import type { GraphNode, GraphView } from "../model.js";
import type { GraphDatabase } from "../store/database.js";
import { oidOf } from "../store/listing.js";
import { isTestPath } from "./nodes.js";
import { termsFor } from "./question.js";
import { prefilterFor, termsOfWord, wordsOf } from "./terms.js";

/** A view of the graph, with its search index and its text. */
export interface Corpus {
  view: GraphView;
  database: GraphDatabase;
  /** Empty for a file that the graph skipped, such as a link or a huge one. */
  read(paths: readonly string[]): Promise<string[]>;
}

/** Of a revision or, without one, of the working tree. */
export async function corpusOf(graph: Graph, revision?: string): Promise<Corpus> {
  const { db: database, repository } = graph;
  const view = await graph.view(revision);
  const oidAt = (path: string): string | undefined => {
    const row = database.get<{ key: string }>("select key from blobs where id = ?", view.file(path)?.blob ?? null);
    return row && oidOf(row);
  };
  // A file may have gone since the view was taken.
  const onDisk = (path: string): Promise<Buffer> => readFile(join(repository.root, path)).catch(() => Buffer.alloc(0));

  async function read(paths: readonly string[]): Promise<string[]> {
    const held = paths.filter(oidAt);
    const contents = await (revision === undefined
      ? Promise.all(held.map(onDisk))
      : repository.contents(held.flatMap((path) => oidAt(path) ?? [])));
    const texts = new Map(contents.map((bytes, index) => [held[index], decode(bytes).text]));
    return paths.map((path) => texts.get(path) ?? "");
  }
  return { view, database, read };
}

export interface RankedFile {
  path: string;
  score: number;
  /** Best first. It is the file itself, at the best line, where the match lies outside every symbol. */
  nodes: GraphNode[];
}

const K1 = 1.2;
const B = 0.75;
const NAME_WEIGHT = 4;
const PATH_WEIGHT = 0.7;
/** How much it counts that the terms meet in one symbol, and are not spread over the file. */
const SYMBOL_WEIGHT = 1.5;
const EXACT_BONUS = 1000;
const TYPICAL_SYMBOL_LINES = 30;
const MAX_FILES = 20;

/** Ranks whole files by BM25 from the index, then reads the best of them to rank their symbols. */
export async function rank(corpus: Corpus, question: string): Promise<RankedFile[]> {
  const { scores, weights } = scoreFiles(corpus, termsFor(question));
  const exact = corpus.view.named(question.trim().replace(/\(\)$/, ""));
  for (const path of new Set(exact.map(({ path }) => path))) scores.set(path, (scores.get(path) ?? 0) + EXACT_BONUS);

  const wantsTests = /\b(tests?|specs?) (for|of|that|cover|check)|\bwhich tests?\b|\btested\b|\btest_/i.test(question);
  const tier = ({ path, score }: Omit<RankedFile, "nodes">): number =>
    Number(!wantsTests && isTestPath(path)) + (score < EXACT_BONUS ? 2 : 0);
  const order = (a: Omit<RankedFile, "nodes">, b: Omit<RankedFile, "nodes">): number =>
    tier(a) - tier(b) || b.score - a.score || (a.path < b.path ? -1 : 1);

  const all = [...scores].map(([path, score]) => ({ path, score }));
  const best = all.sort(order).slice(0, MAX_FILES);
  const texts = await corpus.read(best.map(({ path }) => path));
  const hits = best.map(({ path, score }, index) => {
    const symbols = scoreSymbols(corpus.view.nodesIn(path), texts[index] ?? "", weights);
    const named = exact.filter((node) => node.path === path);
    const others = symbols.map(({ node }) => node).filter(({ id }) => !named.some((node) => node.id === id));
    return { path, score: score + SYMBOL_WEIGHT * (symbols[0]?.score ?? 0), nodes: [...named, ...others] };
  });
  return hits.sort(order);
}

/** Also returns each term's weight times its rarity. */
export function scoreFiles(
  { view, database }: Corpus,
  terms: Map<string, number>,
): { scores: Map<string, number>; weights: Map<string, number> } {
  const termsIn = finderOf(terms);
  const files = view.files().map((file) => ({ ...file, terms: new Set(termsIn(file.path.replace(/\.\w+$/, ""))) }));
  const rows = database.get<{ rows: number }>("select count(*) as rows from search_docsize")?.rows ?? 0;
  const scores = new Map<string, number>();
  const weights = new Map<string, number>();
  for (const [term, weight] of terms) {
    const strengths = strengthsOf(database, term, rows);
    const holders = files.filter((file) => strengths.has(file.blob) || file.terms.has(term));
    const worth = weight * Math.log(1 + (files.length - holders.length + 0.5) / (holders.length + 0.5));
    weights.set(term, worth);
    for (const file of holders) {
      const strength = (strengths.get(file.blob) ?? 0) + (file.terms.has(term) ? PATH_WEIGHT * (K1 + 1) : 0);
      scores.set(file.path, (scores.get(file.path) ?? 0) + worth * strength);
    }
  }
  return { scores, weights };
}

/**
 * BM25 for each blob, with FTS5's own measure of rarity divided out: that counts the blobs of every branch, and is
 * next to nothing for a term in half of them, as most are in a small repository.
 */
function strengthsOf(database: GraphDatabase, term: string, rows: number): Map<number, number> {
  const matches = database.all<{ blob: number; score: number }>(
    `select rowid as blob, bm25(search, ${NAME_WEIGHT}, 1) as score from search where search match ?`,
    `"${term}"`,
  );
  const rarity = Math.log((rows - matches.length + 0.5) / (matches.length + 0.5));
  return new Map(matches.map(({ blob, score }) => [blob, Math.min(K1 + 1, -score / (rarity > 0 ? rarity : 1e-6))]));
}

/** Finds the wanted terms in a text, without splitting the many words that cannot hold one. */
function finderOf(wanted: Map<string, number>): (text: string) => string[] {
  const prefilter = prefilterFor(wanted.keys());
  const inWord = (word: string): string[] =>
    prefilter.test(word) ? termsOfWord(word).filter((term) => wanted.has(term)) : [];
  return (text) => (prefilter.test(text) ? wordsOf(text).flatMap(inWord) : []);
}

interface Tally {
  node: GraphNode;
  lines: number;
  counts: Map<string, number>;
}

function scoreSymbols(
  nodes: readonly GraphNode[],
  text: string,
  weights: Map<string, number>,
): Array<{ node: GraphNode; score: number }> {
  const lines = text.split("\n");
  const tallies = nodes.map((node): Tally => ({ node, lines: 0, counts: new Map() }));
  const [file] = tallies;
  if (!file) return [];
  const owners = symbolsByLine(lines, file, tallies.slice(1));
  const termsIn = finderOf(weights);
  let bestLoose = 0;
  lines.forEach((line, index) => {
    const owner = owners[index] ?? file;
    const found = termsIn(line);
    owner.lines += 1;
    for (const term of found) owner.counts.set(term, (owner.counts.get(term) ?? 0) + 1);
    if (owner !== file || /^\s*(import|from|use|using|#include)\b/.test(line)) return;
    const worth = [...new Set(found)].reduce((sum, term) => sum + (weights.get(term) ?? 0), 0);
    if (worth <= bestLoose) return;
    bestLoose = worth;
    file.node = { ...file.node, line: index + 1, signature: line.trim() };
  });

  const scored = tallies.map(({ node, lines: length, counts }) => {
    const damping = K1 * (1 - B + (B * Math.max(length, TYPICAL_SYMBOL_LINES / 2)) / TYPICAL_SYMBOL_LINES);
    const [own, enclosing] = [termsIn(node.kind === "file" ? "" : node.name), termsIn(node.qualified)];
    let score = 0;
    for (const [term, weight] of weights) {
      const count = (counts.get(term) ?? 0) + (own.includes(term) ? NAME_WEIGHT : Number(enclosing.includes(term)));
      score += (weight * count * (K1 + 1)) / (count + damping);
    }
    return { node, score: node.kind === "file" ? score / 2 : score };
  });
  const matching = scored.filter(({ score }) => score > 0).sort((a, b) => b.score - a.score);
  return matching.length > 0 ? matching : [{ node: file.node, score: 0 }];
}

/** The innermost symbol of each line. The comments and decorators above a symbol are its own. */
function symbolsByLine(lines: readonly string[], file: Tally, symbols: readonly Tally[]): Tally[] {
  const owners = lines.map(() => file);
  for (const symbol of symbols.toSorted((a, b) => a.node.line - b.node.line || b.node.end - a.node.end)) {
    let start = symbol.node.line - 1;
    while (/^\s*(\/\/|\/?\*|#|@)/.test(lines[start - 1] ?? "")) start -= 1;
    owners.fill(symbol, start, symbol.node.end);
  }
  return owners;
}
