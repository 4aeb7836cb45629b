import { OutlastError, oneLine } from "#engine";
import { Evaluation } from "../extract/evaluate.js";
import type { Import, Lookup, SymbolDefinition } from "../extract/facts.js";
import { Files, indexFile } from "../extract/files.js";
import { type GraphView, nodeId } from "../model.js";
import { fitsIn, joinWithinBudget, ownersOf, signatureOf } from "./answer.js";
import { isTestPath } from "./nodes.js";

/** What a folder, a file or a dotted module makes public, by each language's own rule. Tests are left out. */
export function publicApi(view: GraphView, typed: string, budget: number): string {
  const { whole, single } = reexportedBy(view, pathsNamed(view, typed));
  const files = [...new Set([...whole, ...[...single.values()].map(({ path }) => path)])]
    .map((path) => {
      const isPassedOn = (each: SymbolDefinition): boolean =>
        [each.qualified, ...ownersOf(each)].some((name) => single.has(nodeId(path, name)));
      const { definitions = [], listed } = view.facts(path) ?? {};
      const isOffered = ({ qualified, exported }: SymbolDefinition): boolean =>
        single.has(nodeId(path, qualified)) || (listed?.includes(qualified) ?? exported);
      const open = publicIn(
        definitions.map((each) => (each.name === each.qualified ? { ...each, exported: isOffered(each) } : each)),
      );
      return { path, open: whole.has(path) ? open : open.filter(isPassedOn) };
    })
    .filter(({ open }) => open.length > 0);
  if (files.length === 0) return `${oneLine(typed, 200)} has no public class, function or type.`;

  const alias = (path: string, { qualified, name }: SymbolDefinition): string => {
    const local = single.get(nodeId(path, qualified))?.local ?? name;
    return local === name ? "" : ` (as ${local})`;
  };
  const full = files.flatMap(({ path, open }) => [
    path,
    ...open.map(
      (each) => `${"  ".repeat(ownersOf(each).length + 1)}${each.line} ${signatureOf(each)}${alias(path, each)}`,
    ),
  ]);
  const brief = files.map(({ path, open }) => {
    const names = open.filter((each) => !open.some(({ qualified }) => ownersOf(each).includes(qualified)));
    return oneLine(`${path}: ${names.map((each) => each.name + alias(path, each)).join(", ")}`, budget);
  });
  return joinWithinBudget(budget, fitsIn(budget, full) ? full : ["Names only. Give one file for more.", ...brief]);
}

/** The shallowest first. */
function pathsNamed(view: GraphView, typed: string): string[] {
  const name = typed.trim().replace(/^\.(\/|$)|\/+$/g, "");
  const all = view.files().map(({ path }) => path);
  const holds = (prefix: string) => (path: string) =>
    [path, path.replace(/\.\w+$/, "")].includes(prefix) || path.startsWith(prefix && `${prefix}/`);
  const slashed = name.replace(/\.|::/g, "/");
  const ends = (prefix: string) => (path: string) =>
    path.split("/").some((_, start, parts) => holds(prefix)(parts.slice(start).join("/")));
  const paths = [holds(name), holds(slashed), ends(name), ends(slashed)]
    .map((matches) => all.filter(matches))
    .find((found) => found.length > 0);
  if (!paths) throw new OutlastError(`No folder or module of this repository is named ${oneLine(typed, 200)}.`);
  const source = paths.every(isTestPath) ? paths : paths.filter((path) => !isTestPath(path));
  return source.sort((a, b) => a.split("/").length - b.split("/").length);
}

/** The files, with the modules that they pass on whole, and by id the single definitions that those pass on. */
function reexportedBy(view: GraphView, paths: readonly string[]) {
  const lookup: Lookup = {
    facts: (path) => view.facts(path),
    definers: (name) => [...new Set(view.named(name).map(({ path }) => path))],
  };
  const whole = new Set(paths);
  const single = new Map<string, { path: string; local: string | undefined }>();
  // The loop also visits what it adds.
  for (const path of whole) {
    const facts = view.facts(path);
    if (!facts) continue;
    const origin = indexFile(path, facts);
    const files = new Files(origin, lookup);
    for (const each of facts.imports.filter((each) => isReexport(each, path, facts.listed))) {
      const value = new Evaluation(files).imported(each, origin);
      const module = value.is === "module" && files.module(value.module, value.from);
      if (module) whole.add(module.path);
      if (value.is !== "definition") continue;
      const id = nodeId(value.file.path, value.qualified);
      if (!single.has(id)) single.set(id, { path: value.file.path, local: each.local });
    }
  }
  return { whole, single };
}

/** In Python, `__all__` says. Without it, by convention, a package offers what its `__init__.py` imports by name. */
function isReexport({ exported, name, local }: Import, path: string, listed: string[] | undefined): boolean {
  if (listed) return local !== undefined && listed.includes(local);
  return exported ?? (/(^|\/)__init__\.pyi?$/.test(path) && name !== undefined && !local?.startsWith("_"));
}

/** A member is public only if all that encloses it is, and nothing inside a function is. */
function publicIn(definitions: readonly SymbolDefinition[]): SymbolDefinition[] {
  const closed = definitions.filter(({ exported, kind }) => !exported || kind === "function" || kind === "method");
  const hiding = new Set(closed.map(({ qualified }) => qualified));
  return definitions.filter((each) => each.exported && !ownersOf(each).some((owner) => hiding.has(owner)));
}
