import type { Node } from "web-tree-sitter";
import type { Chain, Dispatch, Facts, Import } from "./facts.js";

export const CALL = "()";
export const SELF = "<self>";
export const SUPER = "<super>";
export const UNKNOWN = "?";

export interface File {
  path: string;
  facts: Facts;
}

/**
 * All that is particular to a language. Its query uses these captures:
 *
 * - `@class`, `@function`, `@method` or `@type`, with `@name` and perhaps `@owner`, `@body` and `@returns`: a definition.
 * - `@container` with `@name`: gives its name to what it holds without being a definition, like Rust's `impl`.
 *   It gives only the name's last part, unless the name is also captured as `@path`.
 * - `@scope`: a function with no name. `@base`: a base of the class around it.
 * - `@callee`, perhaps with `@receiver`: a call.
 * - `@variable` or `@field`, perhaps with a `@value` or a `@declared` type. `@default` is a module's default value.
 * - `@module`, perhaps with `@imported`, `@default_import` or `@all`, and `@local`: an import.
 * - `@import`: a statement for `imports` to read.
 * - `@export`: a name made public apart from its definition. `@namespace`: the file's package.
 * - `@subpackage`: the file's package is this one within the last, whose names stay in reach.
 * - `@listing`: a mention of the file's list of public names, for `listed` to read.
 */
export interface Language {
  /** Languages of one family can refer to each other. By default, it is the grammar. */
  family?: string;
  grammar: string;
  /** Whether the build puts the grammar in dist/grammars. The others come from VS Code's package. */
  packed?: boolean;
  query: string;
  /** For each kind of expression, the fields (or places among its named children, -1 for the last) of its chain, or CALL. */
  steps: Record<string, (string | number)[]>;
  /** What a name looks like, where it is more than an identifier. */
  names?: RegExp;
  /** The words for SELF and SUPER. */
  keywords?: Record<string, string>;
  /** Whether a bare name can mean a member of the class around it. */
  implicitSelf?: boolean;
  /** Whether a class's methods may be defined in other files. */
  openClasses?: boolean;
  /** Whether a class itself may be written in parts. */
  reopens?: boolean;
  /** Whether code can name a package in full, and import the members of a class as if that were a package. */
  packagePaths?: boolean;
  /** The modules that build settings, which are not read, may place inside the repository. */
  aliased?: RegExp;
  /** What joins a module's name to that of a module inside it. */
  separator?: string;
  /** Hides what is valid but beyond the grammar. Everything must stay at its offset. */
  preprocess?(source: string): string;
  /** What a query cannot capture of a definition. With this, all of a definition that has no body is its header. */
  parts?(definition: Node): Partial<Record<"owner" | "body" | "returns", Node | null>>;
  exported(name: string, signature: string, node: Node): boolean;
  /** How a method takes part in overriding. `modifiers` is the text before its name. */
  dispatch?(name: string, modifiers: string, node: Node): Dispatch | undefined;
  /** Where only a method that is declared virtual can be overridden: their names, from the text of a class. */
  virtuals?(text: string): string[];
  /** Whether a type implements an interface just by having its methods, and overrides nothing else. */
  structural?: boolean;
  /** Whether a statement that imports also passes on what it imports. */
  reexports?(statement: Node): boolean;
  /** The names that this mention adds to the list, or undefined if only running the file would tell. */
  listed?(mention: Node): string[] | undefined;
  imports?(text: string): Omit<Import, "line">[];
  rewrite?(chain: Chain, called: boolean): Chain;
  /** Where a module is a file: the paths that it may have, likeliest first. */
  locate?(module: string, from: string, exists: (path: string) => boolean): string[];
  /** Where a module is many files: whether this is one of them. */
  inPackage?(module: string, file: File): boolean;
  /** Whether one file can use the other's names with no import. */
  sees?(file: File, other: File): boolean;
  /** Which of the files that it sees comes first, where several define a name. */
  sameModule?(file: File, other: File): boolean;
}

export function fixedIfPrivateOrStatic(modifiers: string): Dispatch | undefined {
  return /(^|\s)(private(?!\s+protected)|static)\s/.test(modifiers) ? "fixed" : undefined;
}

export function blank(text: string): string {
  return " ".repeat(text.length);
}

/** The folders above a path, nearest first, down to ".". */
export function ancestors(path: string): string[] {
  const parts = path.split("/");
  return parts.map((_, up) => parts.slice(0, -1 - up).join("/") || ".");
}
