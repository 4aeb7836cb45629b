import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { messageOf, oneLine, printable, SECRET_VARIABLES, type Variables } from "#engine";
import { hashOf } from "../store/blobs.js";
import { type Home, privateFolder, readJson, readText, writePrivate } from "../system/home.js";
import { type ExtensionCallOptions, ExtensionProcess } from "./process.js";
import type { ExtensionRequest, Manifest } from "./protocol.js";

const MODULE = /^([^.].*?)(?<!\.d|\.test)\.(?:m?[jt]s|cjs)$/;
const INDEXES = ["index.ts", "index.mts", "index.js", "index.mjs", "index.cjs"];

/** The timeout of a tool call or a slash command. */
export const CALL_MS = 300_000;

/** Whose extensions, and with what environment. */
export interface ExtensionContext {
  home: Home;
  settings: Variables;
  env: Variables;
}

interface ExtensionFile {
  name: string;
  path: string;
}

export type Extension = ExtensionFile & Manifest;

export interface BrokenExtension extends ExtensionFile {
  problem: string;
  /** What it may guard. A typo in a guard must not allow the calls that it was written to refuse. */
  guards?: Guards;
}

/** Those in the configuration folder, by name. No other folder is ever read for them. */
export function extensionFiles(home: Home): ExtensionFile[] {
  const folder = join(home.config, "extensions");
  if (!existsSync(folder) || !statSync(folder).isDirectory()) return [];
  return readdirSync(folder)
    .filter((entry) => !entry.startsWith("."))
    .sort()
    .flatMap((entry) => {
      const index = INDEXES.map((name) => join(folder, entry, name)).find(existsSync);
      const name = index ? entry : MODULE.exec(entry)?.[1];
      return name ? { name, path: index ?? join(folder, entry) } : [];
    });
}

export async function loadExtensions(
  context: ExtensionContext,
): Promise<{ loaded: Extension[]; broken: BrokenExtension[] }> {
  const load = async (file: ExtensionFile): Promise<Extension | BrokenExtension> => {
    try {
      return { ...file, ...(await processOf(context, file).manifest) };
    } catch (error) {
      return { ...file, problem: reasonOf(error) };
    }
  };
  const loaded: Extension[] = [];
  const broken: BrokenExtension[] = [];
  for (const found of await Promise.all(extensionFiles(context.home).map(load))) {
    const problem = "problem" in found ? found.problem : clashOf(found, loaded);
    const { name, path } = found;
    if (problem) broken.push({ name, path, problem, guards: guardsOfBroken(context.home, path) });
    else loaded.push(found as Extension);
  }
  for (const extension of loaded) noteGuards(context.home, extension.path, extension);
  return { loaded, broken };
}

export function brokenLine({ path, problem, guards }: BrokenExtension): string {
  const refused = guards
    ? " Its guard stands: a call that it cannot judge is refused, until it is fixed or removed."
    : "";
  return `${printable(path)} was not loaded. ${problem}${refused}`;
}

export async function callExtension<T>(
  context: ExtensionContext,
  name: string,
  request: ExtensionRequest,
  options: ExtensionCallOptions,
): Promise<T> {
  const [file, twin] = extensionFiles(context.home).filter((known) => known.name === name);
  if (!file) throw new Error(`The extension ${name} has been removed.`);
  // The guard may be in the shadowed file, and calling the other would allow everything.
  const isGuard = request.method === "policy" || (request.method === "hook" && request.name === "before_tool");
  if (twin && isGuard) throw new Error(`${file.path} and ${twin.path} have one name. Remove or rename one.`);
  return processOf(context, file).call(request, options);
}

/** Makes every process of this home load its extensions again, with all that they import, at their next use. */
export function reloadExtensions(home: Home): void {
  privateFolder(home.state);
  writePrivate(generationOf(home), randomUUID());
}

function generationOf(home: Home): string {
  return join(home.state, "extensions.generation");
}

/** Runs share a process for as long as they share an environment and the file is unchanged. */
const running = new Map<string, ExtensionProcess>();

function processOf({ home, settings, env: shell }: ExtensionContext, file: ExtensionFile): ExtensionProcess {
  const saved = Object.entries(settings).filter(([name]) => !SECRET_VARIABLES.includes(name) && !/^GIT_/.test(name));
  const env = { ...shell, ...Object.fromEntries(saved) };
  const { mtimeMs, size } = statSync(file.path);
  const key = JSON.stringify([file.path, mtimeMs, size, readText(generationOf(home)), Object.entries(env).sort()]);
  const known = running.get(key);
  if (known) return known;
  const made: ExtensionProcess = new ExtensionProcess(
    file,
    home,
    env,
    () => running.get(key) === made && running.delete(key),
  );
  running.set(key, made);
  return made;
}

function clashOf(extension: Extension, earlier: readonly Extension[]): string | undefined {
  const namesOf = ({ name, tools, commands, harnesses }: Extension): string[] => [
    `name ${name}`,
    ...tools.map((tool) => `tool ${tool.name}`),
    ...harnesses.map((harness) => `harness ${harness.name}`),
    ...commands.map((command) => `command /${command.name}`),
  ];
  const owners = new Map(earlier.flatMap((other) => namesOf(other).map((name) => [name, other.path])));
  for (const name of namesOf(extension)) {
    if (owners.has(name)) return printable(`The ${name} is taken by ${owners.get(name)}.`);
    owners.set(name, extension.path);
  }
  return undefined;
}

export function reasonOf(error: unknown): string {
  // The compiler draws the source around a syntax error, which makes no sense on one line.
  const why = stripVTControlCharacters(messageOf(error)).replace(/^\s*[x×] (.*?)\s*[,╭][-─]\[(.*?):\d+].*/s, "$2: $1");
  return printable(oneLine(why, 400)) || "It gave no reason.";
}

// Only an extension that loads can report what it guards. For a broken one, its last report and its source text are used.
export type Guards = Pick<Manifest, "hooks" | "policy">;

// Patterns, since the source may not parse. A misspelt hook was meant as a guard too.
const TOOL_HOOK = /\bbefore[_-]?tool/i;
const POLICY = /\.approval\b|\bapproval\(/;
const IMPORT = /\b(?:from|import|require)\s*\(?\s*["']([^"'\s]+)["']/g;

function noteGuards(home: Home, path: string, { hooks, policy }: Guards): void {
  const file = recordOf(home, path);
  const guards: Guards = { hooks: hooks.filter((hook) => hook === "before_tool"), policy };
  if (readText(file) !== JSON.stringify(guards)) writePrivate(file, JSON.stringify(guards));
}

/** What an extension that does not load may guard. Undefined if nothing. */
function guardsOfBroken(home: Home, path: string): Guards | undefined {
  const last = readJson<Guards>(recordOf(home, path));
  const { text, isWhole } = sourceOf(path);
  const hasHook = last?.hooks.includes("before_tool") || TOOL_HOOK.test(text) || (!last && !isWhole);
  const policy = last?.policy || POLICY.test(text);
  return hasHook || policy ? { hooks: hasHook ? ["before_tool"] : [], policy } : undefined;
}

/** With the files that it imports. It is not whole if one cannot be read, or if it imports a package. */
function sourceOf(entry: string): { text: string; isWhole: boolean } {
  const files = new Set([entry]);
  let text = "";
  let isWhole = true;
  for (const file of files) {
    try {
      // Without its NULs, a file that was saved as UTF-16 reads as any other.
      const source = readFileSync(file, "latin1").replaceAll("\0", "");
      text += `${source}\n`;
      for (const [, name = ""] of source.matchAll(IMPORT)) {
        if (/^[./]/.test(name)) files.add(createRequire(file).resolve(name));
        else if (!isBuiltin(name) && name !== "outlast/extension") isWhole = false;
      }
    } catch {
      isWhole = false;
    }
  }
  return { text, isWhole };
}

function recordOf(home: Home, path: string): string {
  return join(privateFolder(privateFolder(home.state), "guards"), `${hashOf(path)}.json`);
}
