// What is known of one file. Facts are plain JSON and depend on the bytes and the language alone, so they can be cached
// by blob, language and EXTRACTOR_VERSION.

import type { EdgeKind } from "../model.js";

/** Raise it whenever the same files would give other facts or edges. */
export const EXTRACTOR_VERSION = 7;

/** A larger file is not parsed, so its bytes need not be read. */
export const MAX_SOURCE_BYTES = 2_000_000;

const EXTENSIONS = {
  typescript: "ts mts cts",
  tsx: "tsx",
  javascript: "js jsx mjs cjs",
  python: "py pyi",
  go: "go",
  rust: "rs",
  java: "java",
  kotlin: "kt kts",
  scala: "scala sc",
  swift: "swift",
  c: "c",
  cpp: "h cc cpp cxx hh hpp hxx",
  csharp: "cs",
  ruby: "rb rake",
  php: "php",
  bash: "sh bash",
};

export type LanguageName = keyof typeof EXTENSIONS;

const BY_EXTENSION = new Map(
  Object.entries(EXTENSIONS).flatMap(([name, list]) => list.split(" ").map((end) => [end, name as LanguageName])),
);

/** Undefined for a file that is not source code. */
export function languageOf(path: string): LanguageName | undefined {
  const dot = path.lastIndexOf(".");
  return dot < 0 ? undefined : BY_EXTENSION.get(path.slice(dot + 1).toLowerCase());
}

/** A file with a syntax error keeps the facts of what did parse. The others have none. */
export type Problem = "syntax" | "binary" | "minified" | "huge" | "slow";

const PROBLEM_TEXTS: Record<string, string> = {
  syntax: "syntax error",
  binary: "binary or UTF-16",
  huge: `too large, over ${MAX_SOURCE_BYTES / 1e6} MB`,
  slow: "too slow to parse",
};

export function problemText(problem: string, line?: number): string {
  return (PROBLEM_TEXTS[problem] ?? problem) + (line ? ` at line ${line}` : "");
}

export type DefinitionKind = "class" | "function" | "method" | "type";

/**
 * An expression reduced to the steps that lead to its value, joined by dots: `Ledger.().post` is the member `post` of
 * what calling `Ledger` gives. It may start with `<self>`, `<super>`, or `?` for something unknown.
 */
export type Chain = string;

/**
 * A `fixed` method neither overrides nor is overridden: a constructor, or a private or static method. One that `hides`
 * implements the interfaces that its class lists, and overrides nothing else.
 */
export type Dispatch = "fixed" | "hides";

export interface SymbolDefinition {
  name: string;
  /** With the enclosing definitions, as in `Ledger.post`. Unique in its file: overloads are one definition. */
  qualified: string;
  kind: DefinitionKind;
  /** The header, on one line. */
  signature: string;
  /** From 1, both included. */
  line: number;
  endLine: number;
  /** Whether it is public, by its language's rule or convention. */
  exported: boolean;
  /** A method has those of a block such as `impl Trait for Type`, if the type is not defined in its file. */
  bases?: Chain[];
  /** Absent for a method that overrides its bases' methods of that name, and can be overridden. */
  dispatch?: Dispatch;
  /** Of a class, in a language where only these methods can be overridden. */
  virtuals?: string[];
  returns?: Chain;
}

export interface Import {
  /** As written. */
  module: string;
  /** What is taken from the module: a name, `*` for all of them, or absent for the module itself. */
  name?: string;
  /** The name that it has in this file, if any. */
  local?: string;
  /** The file passes it on, as `export … from` and `pub use` do. */
  exported?: true;
  line: number;
}

export interface CallSite {
  /** The qualified name of the caller, or "" at the top of the file. */
  from: string;
  callee: Chain;
  /** Of the first such call in the caller. */
  line: number;
}

export interface Facts {
  language: LanguageName;
  problem?: Problem;
  /** Of the first syntax error. */
  problemLine?: number;
  /** In the order of the file. */
  definitions: SymbolDefinition[];
  imports: Import[];
  calls: CallSite[];
  /** What the file's variables, its aliases and the fields of its classes hold, by qualified name. */
  values: [string, Chain][];
  /** The package or namespace that the file declares. */
  namespace?: string;
  /** The names that the file lists as its public ones, as Python's `__all__` does. Others can still be imported. */
  listed?: string[];
}

export interface SourceFile {
  /** Only its extension matters, and `languageOf` must know it. */
  path: string;
  bytes: Uint8Array;
}

/** All that resolving may ask about other files. Paths are relative to the repository and use `/`. */
export interface Lookup {
  /** Undefined where there is no such source file. Return the same object each time: indexes are kept beside it. */
  facts(path: string): Facts | undefined;
  /** The files, in any order, with a definition whose `name` is this. */
  definers(name: string): readonly string[];
}

/** Unique in its file by `from`, `relation`, `toPath` and `to`. A qualified name of "" stands for the file. */
export interface FileEdge {
  from: string;
  relation: EdgeKind;
  toPath: string;
  to: string;
  /** Matched by name alone. */
  guess: boolean;
  line: number;
}

/**
 * The edges hold until the definers of one of `names` change, or a file in `paths` does. Of such a file's definitions,
 * values and named imports, only those in `names` matter.
 */
export interface Resolution {
  edges: FileEdge[];
  paths: string[];
  names: string[];
}
