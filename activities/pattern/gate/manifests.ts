// Files that hold both a project's dependencies, which an agent may change, and the settings of its checks.
import { isDeepStrictEqual } from "node:util";
import { parse, stringify } from "smol-toml";
import { hasDoctests, withOriginalDoctests, withOriginalDocument } from "./doctests.js";
import { baseName, isConfiguration } from "./layouts.js";
import { hasRustTests, withOriginalRustTests } from "./rust.js";

type Table = Record<string, unknown>;
type Merge = (original: string, current: string) => string;

const words = (list: string): string[] => list.split(" ");

const PACKAGE_JSON = words("scripts config workspaces wireit jest vitest mocha ava tap c8 nyc babel eslintConfig");
const PYPROJECT = words(
  "pytest coverage tox nox mypy pyright ruff pylint flake8 black isort poe taskipy pdm.scripts hatch.envs",
).map((name) => `tool.${name}`);
const CARGO = words(
  "test lib.test lib.doctest lib.harness package.autotests features.default profile lints workspace.members workspace.default-members workspace.exclude workspace.lints",
);

const SETUP_SECTION = /^\[(tool:pytest|coverage:|flake8|mypy|aliases|tox:|testenv).*(\r?\n(?!\[).*)*/gm;
const MAVEN_BLOCK = /<(profiles|build|modules)>[\s\S]*?<\/\1>/g;
const MAVEN_PROPERTY = /<((?![\w.-]*version>)(?:[\w.-]*(?:skip|test|surefire|groups)[\w.-]*))>[^<]*<\/\1>/gi;
const GRADLE_BLOCK = /^(dependencies|repositories)\s*\{(.*\}\s*?$|[\s\S]*?^\})/gm;

const MERGES = new Map<string, Merge>([
  ["package.json", mergeByKeys(PACKAGE_JSON, (text) => JSON.parse(text.trim() || "{}"), jsonOf)],
  ["pyproject.toml", mergeByKeys([...PYPROJECT, "project.entry-points.pytest11"], parse, stringify)],
  ["Cargo.toml", mergeByKeys(CARGO, parse, stringify)],
  ["setup.cfg", (original, current) => withBlocks(SETUP_SECTION, original, current)],
  ["pom.xml", mergeMaven],
  ["build.gradle", mergeGradle],
  ["build.gradle.kts", mergeGradle],
]);

/** Code and documents that can hold tests. */
const INLINE_TESTS = [
  { names: /\.rs$/, has: hasRustTests, merge: withOriginalRustTests },
  { names: /\.py$/, has: hasDoctests, merge: withOriginalDoctests },
  { names: /\.(md|rst|txt|doctest)$/, has: hasDoctests, merge: withOriginalDocument },
];

/** Undefined for a file of a kind that holds none. */
export function inlineTestsOf(name: string): { has(text: string): boolean; merge: Merge } | undefined {
  return isConfiguration(name) ? undefined : INLINE_TESTS.find(({ names }) => names.test(name));
}

export function isPartlyProtected(name: string): boolean {
  return MERGES.has(baseName(name)) || inlineTestsOf(name) !== undefined;
}

/** `current` with its tests or their settings as in `original`, which is empty for a new file. */
export function withOriginalParts(name: string, original: string, current: string): string {
  const merge = MERGES.get(baseName(name)) ?? inlineTestsOf(name)?.merge;
  return merge ? merge(original, current) : original;
}

function jsonOf(table: Table): string {
  return `${JSON.stringify(table, null, 2)}\n`;
}

function mergeByKeys(paths: string[], read: (text: string) => Table, write: (table: Table) => string): Merge {
  return (original, current) => {
    try {
      const [was, is] = [original, current].map((text) => read(text.replace(/^\ufeff/, ""))) as [Table, Table];
      const changed = paths
        .map((path) => path.split("."))
        .filter((path) => !isDeepStrictEqual(valueAt(was, path), valueAt(is, path)));
      for (const path of changed) setAt(is, path, valueAt(was, path));
      return changed.length > 0 ? write(is) : current;
    } catch {
      // A file that cannot be parsed cannot be merged, so all of it is restored.
      return original;
    }
  };
}

function valueAt(table: unknown, path: string[]): unknown {
  return path.reduce((inner, key) => (inner as Table | undefined)?.[key], table);
}

function setAt(table: Table, [key = "", ...rest]: string[], value: unknown): void {
  if (rest.length > 0) {
    table[key] ??= {};
    setAt(table[key] as Table, rest, value);
  } else if (value === undefined) delete table[key];
  else table[key] = value;
}

/** `into` with the blocks of `from` in place of its own. Those that it has no place for go before `end`. */
function withBlocks(block: RegExp, from: string, into: string, end = /$/): string {
  const blocks: string[] = [...(from.match(block) ?? [])];
  const replaced = into.replace(block, () => blocks.shift() ?? "");
  return blocks.length > 0 ? replaced.replace(end, (tail) => `\n${blocks.join("\n")}\n${tail}`) : replaced;
}

function mergeMaven(original: string, current: string): string {
  const withoutNewProperties = current.replace(MAVEN_PROPERTY, (found) => (original.includes(found) ? found : ""));
  return withBlocks(MAVEN_BLOCK, original, withoutNewProperties, /<\/project>/);
}

/** Any line of a Gradle script can switch tests off, so only its dependencies are taken from the new one. */
function mergeGradle(original: string, current: string): string {
  const rest = (text: string): string => text.replace(GRADLE_BLOCK, "").replace(/\s+/g, " ").trim();
  return rest(original) === rest(current) ? current : withBlocks(GRADLE_BLOCK, current, original);
}
