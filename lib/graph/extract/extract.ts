import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { gunzipSync } from "node:zlib";
import { Language as Grammar, type Node, Parser, Query, type Tree } from "web-tree-sitter";
import { packagePath } from "../../system/installation.js";
import { memoized } from "../memoized.js";
import { type SearchTerms, searchTerms } from "../search/terms.js";
import { collect } from "./collect.js";
import { decode } from "./decode.js";
import { type Facts, languageOf, type SourceFile } from "./facts.js";
import type { Language } from "./language.js";
import { LANGUAGES } from "./languages/index.js";

export interface Parsed {
  facts: Facts;
  /** Absent for a file that is not text, or not worth searching. */
  terms?: SearchTerms;
}

interface Reader {
  parser: Parser;
  query: Query;
}

/** Far beyond any real file. A file of nothing but unclosed brackets must not hold up every read. */
const MAX_PARSE_MS = 20_000;

const readerFor = memoized(load);
let runtime: Promise<void> | undefined;

export async function extractAll(sources: readonly SourceFile[]): Promise<Parsed[]> {
  const all: Parsed[] = [];
  for (const source of sources) all.push(await extract(source));
  return all;
}

async function extract({ path, bytes }: SourceFile): Promise<Parsed> {
  const name = languageOf(path);
  if (!name) throw new Error(`${path} is in no language that the graph reads.`);
  const empty: Facts = { language: name, definitions: [], imports: [], calls: [], values: [] };
  const { text, problem } = decode(bytes);
  if (problem) return { facts: { ...empty, problem } };
  const facts = { ...empty, ...(await read(LANGUAGES[name], text)) };
  const names = facts.definitions.map((definition) => definition.name);
  return { facts, terms: searchTerms(text, names) };
}

async function read(language: Language, text: string): Promise<Partial<Facts>> {
  const { parser, query } = await readerFor(language);
  const deadline = performance.now() + MAX_PARSE_MS;
  const isPastDeadline = (): boolean => performance.now() > deadline;
  const parse = (source: string): Tree | null => {
    // A parser that was stopped would otherwise carry on where it was.
    parser.reset();
    return parser.parse(source, null, { progressCallback: isPastDeadline });
  };
  const tree = treeOf(parse, text, language.preprocess?.(text) ?? text);
  if (!tree) return { problem: "slow" };
  try {
    const matches = query.matches(tree.rootNode, { progressCallback: isPastDeadline });
    if (isPastDeadline()) return { problem: "slow" };
    const facts = collect(language, text, matches);
    return tree.rootNode.hasError ? { ...facts, problem: "syntax", problemLine: errorLineIn(tree.rootNode) } : facts;
  } finally {
    tree.delete();
  }
}

function errorLineIn(root: Node): number {
  let node = root;
  for (let inner: Node | null | undefined = root; inner; inner = node.children.find((child) => child?.hasError))
    node = inner;
  return node.startPosition.row + 1;
}

/** Preprocessing is by regular expression, so the original text is used if only that parses without errors. */
function treeOf(parse: (source: string) => Tree | null, text: string, preprocessed: string): Tree | null {
  const first = parse(preprocessed);
  if (preprocessed === text || !first?.rootNode.hasError) return first;
  const plain = parse(text);
  const [kept, dropped] = plain?.rootNode.hasError === false ? [plain, first] : [first, plain];
  dropped?.delete();
  return kept;
}

async function load({ grammar, packed, query }: Language): Promise<Reader> {
  runtime ??= Parser.init();
  await runtime;
  const loaded = await Grammar.load(
    packed
      ? gunzipSync(readFileSync(packagePath(`dist/grammars/${grammar}.wasm.gz`)))
      : createRequire(import.meta.url).resolve(`@vscode/tree-sitter-wasm/wasm/tree-sitter-${grammar}.wasm`),
  );
  return { parser: new Parser().setLanguage(loaded), query: new Query(loaded, query) };
}
