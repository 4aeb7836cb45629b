import type { EdgeKind } from "../model.js";
import { lastOf, parentOf } from "./chains.js";
import { Evaluation, type Named, type ResolvedValue } from "./evaluate.js";
import type { Chain, DefinitionKind, Facts, FileEdge, Import, Lookup, Resolution } from "./facts.js";
import { Files, type IndexedFile, indexFile } from "./files.js";

/** A name defined in more files than this says too little to guess by. */
const MAX_DEFINERS = 3;
/** Methods of the languages' own strings and collections, which a call on something unknown most likely means. */
const COMMON = new Set(
  `add also append apply clear clone close concat contains copy count decode delete each encode endswith entries equals exec extend
  filter find first flatmap flush foreach format get has includes index insert items iter join keys last len length let lower map match
  new next open pop push put read reduce remove replace reverse search set size slice some sort split startswith string
  strip test then toint tolong tostring trim unwrap update upper values write`.split(/\s+/),
);

type Target = Omit<Named, "is"> & { guess: boolean };

/** The edges that leave one file. The same answers from `lookup` always give the same result. */
export function resolveFile(path: string, facts: Facts, lookup: Lookup): Resolution {
  const origin = indexFile(path, facts);
  const files = new Files(origin, lookup);
  const edges = new Map<string, FileEdge>();

  function add(from: string, relation: EdgeKind, { file, qualified, guess }: Target, line: number): void {
    if (file === origin && qualified === from && relation !== "calls") return;
    const key = [from, relation, file.path, qualified].join("\0");
    const known = edges.get(key);
    if (!known || (known.guess && !guess))
      edges.set(key, { from, relation, toPath: file.path, to: qualified, guess, line });
  }

  /** A package is many files, so importing it is an edge to each one that is used. */
  function addReached({ reached }: Evaluation): void {
    for (const { from, module, file } of reached) {
      const line = from === origin && facts.imports.find((each) => each.module === module)?.line;
      if (line) add("", "imports", { file, qualified: "", guess: false }, line);
    }
  }

  function follow(
    chain: Chain,
    scope: string,
    kinds: DefinitionKind[],
    guessable: DefinitionKind[],
  ): Target | undefined {
    const evaluation = new Evaluation(files);
    const value = evaluation.callable(evaluation.chain(chain, origin, scope));
    addReached(evaluation);
    return value.is === "unknown"
      ? guess(files, lastOf(chain), guessable)
      : definedTarget(value, kinds, evaluation.guessed);
  }

  for (const { qualified, line, bases = [] } of facts.definitions) {
    add(enclosing(origin, parentOf(qualified)), "contains", { file: origin, qualified, guess: false }, line);
    for (const base of bases) {
      const target = follow(base, parentOf(qualified), ["class", "type"], ["class", "type"]);
      if (target) add(qualified, "inherits", target, line);
    }
  }
  for (const each of facts.imports) {
    const evaluation = new Evaluation(files);
    const value = evaluation.imported(each, origin);
    addReached(evaluation);
    const inner = value.is === "module" ? files.module(value.module, value.from) : undefined;
    const guessed = evaluation.guessed && "file" in value ? value.file : undefined;
    const direct = files.module(each.module, origin) ?? ("file" in value ? undefined : holderOf(each, origin, files));
    for (const file of [direct ?? guessed, inner]) {
      if (file) add("", "imports", { file, qualified: "", guess: !direct && file === guessed }, each.line);
    }
  }
  for (const { from, callee, line } of facts.calls) {
    const guessable: DefinitionKind[] = origin.language.sees ? ["class", "function", "method"] : ["method"];
    const target = follow(callee, from, ["class", "function", "method"], guessable);
    if (target) add(enclosing(origin, from), "calls", target, line);
  }
  return { edges: [...edges.values()], paths: [...files.paths.keys()], names: [...files.names] };
}

/** The file of a package that has an imported name which is no one definition, as an extension function's is not. */
function holderOf({ module, name }: Import, { language }: IndexedFile, files: Files): IndexedFile | undefined {
  if (!name || !language.packagePaths) return undefined;
  return files.candidates(name).find((file) => language.inPackage?.(module, file));
}

/** The nearest definition at or around a qualified name, or "" for the file. */
function enclosing(file: IndexedFile, qualified: string): string {
  return !qualified || file.definitions.has(qualified) ? qualified : enclosing(file, parentOf(qualified));
}

function definedTarget(value: ResolvedValue, kinds: DefinitionKind[], guess: boolean): Target | undefined {
  if (value.is !== "definition") return undefined;
  const kind = value.file.definitions.get(value.qualified)?.kind;
  return kind && kinds.includes(kind) ? { file: value.file, qualified: value.qualified, guess } : undefined;
}

function guess(files: Files, name: string, kinds: DefinitionKind[]): Target | undefined {
  if (COMMON.has(name.toLowerCase())) return undefined;
  const paths = files.definers(name);
  if (paths.length > MAX_DEFINERS) return undefined;
  const targets = files
    .related(paths)
    .flatMap((file) =>
      file.facts.definitions
        .filter((definition) => definition.name === name && kinds.includes(definition.kind))
        .map(({ qualified }) => ({ file, qualified, guess: true })),
    );
  return targets.length === 1 ? targets[0] : undefined;
}
