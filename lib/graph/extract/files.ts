import { memoized } from "../memoized.js";
import { parentOf } from "./chains.js";
import type { Chain, Facts, Import, Lookup, SymbolDefinition } from "./facts.js";
import type { File, Language } from "./language.js";
import { LANGUAGES } from "./languages/index.js";

type Table<Item> = Pick<Map<string, Item>, "get" | "has">;

/** A file's facts, arranged for finding names. */
interface Index {
  language: Language;
  definitions: Table<SymbolDefinition>;
  values: Table<Chain>;
  imports: Table<Import>;
  wildcards: Import[];
  /** Every name that has definitions under it. */
  containers: Table<true>;
}

export type IndexedFile = File & Index;

const indexes = new WeakMap<Facts, Index>();

export function indexFile(path: string, facts: Facts): IndexedFile {
  const index: Index = indexes.get(facts) ?? {
    language: LANGUAGES[facts.language],
    definitions: new Map(facts.definitions.map((definition) => [definition.qualified, definition])),
    values: new Map(facts.values),
    // Of two imports under one name, the later is usually the fallback.
    imports: new Map(facts.imports.toReversed().flatMap((each) => (each.local ? [[each.local, each] as const] : []))),
    wildcards: facts.imports.filter((each) => each.name === "*"),
    containers: new Map(facts.definitions.map((definition) => [parentOf(definition.qualified), true])),
  };
  indexes.set(facts, index);
  return { path, facts, ...index };
}

/** Records each name that is looked up. */
function tracked<Item>(table: Table<Item>, asked: Set<string>): Table<Item> {
  const get = (name: string): Item | undefined => {
    asked.add(name);
    return table.get(name);
  };
  return { get, has: (name) => get(name) !== undefined };
}

/** The repository as one file's resolution sees it. It remembers what was asked, which is what the edges depend on. */
export class Files {
  readonly paths = new Map<string, IndexedFile | undefined>();
  readonly names = new Set<string>();
  private readonly modules = new Map<string, IndexedFile | undefined>();

  constructor(
    private readonly origin: IndexedFile,
    private readonly lookup: Lookup,
  ) {}

  at(path: string): IndexedFile | undefined {
    if (path === this.origin.path) return this.origin;
    if (!this.paths.has(path)) {
      const facts = this.lookup.facts(path);
      this.paths.set(path, facts && this.trackReads(indexFile(path, facts)));
    }
    return this.paths.get(path);
  }

  /** The file that a module's name means where `from` imports it. */
  module(module: string, from: IndexedFile): IndexedFile | undefined {
    const key = `${from.path}\0${module}`;
    if (!this.modules.has(key)) {
      const exists = (path: string): boolean => this.at(path) !== undefined;
      const path = from.language.locate?.(module, from.path, exists).find(exists);
      this.modules.set(key, path === undefined ? undefined : this.at(path));
    }
    return this.modules.get(key);
  }

  /** The paths of the files that define a name, in order. */
  readonly definers = memoized((name: string): string[] => {
    this.names.add(name);
    return this.lookup.definers(name).toSorted();
  });

  /** The files whose definition of a name might be in reach with no path to it. Not every language has any. */
  candidates(name: string): IndexedFile[] {
    const { sees, openClasses } = this.origin.language;
    return sees || openClasses ? this.related(this.definers(name)) : [];
  }

  /** Those of the paths that the origin's language can refer to. */
  related(paths: string[]): IndexedFile[] {
    const familyOf = ({ language }: IndexedFile): string => language.family ?? language.grammar;
    return paths.flatMap((path) => this.at(path) ?? []).filter((file) => familyOf(file) === familyOf(this.origin));
  }

  private trackReads(file: IndexedFile): IndexedFile {
    file.definitions = tracked(file.definitions, this.names);
    file.values = tracked(file.values, this.names);
    file.imports = tracked(file.imports, this.names);
    file.containers = tracked(file.containers, this.names);
    return file;
  }
}
