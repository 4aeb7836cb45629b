// Only an extension that loads can report what it guards. For a broken one, its last report and its source text are used.
import { readFileSync } from "node:fs";
import { createRequire, isBuiltin } from "node:module";
import { join } from "node:path";
import { hashOf } from "../store/blobs.js";
import { type Home, privateFolder, readJson, readText, writePrivate } from "../system/home.js";
import type { Manifest } from "./protocol.js";

export type Guards = Pick<Manifest, "hooks" | "policy">;

// Patterns, since the source may not parse. A misspelt hook was meant as a guard too.
const TOOL_HOOK = /\bbefore[_-]?tool/i;
const POLICY = /\.approval\b|\bapproval\(/;
const IMPORT = /\b(?:from|import|require)\s*\(?\s*["']([^"'\s]+)["']/g;

export function noteGuards(home: Home, path: string, { hooks, policy }: Guards): void {
  const file = recordOf(home, path);
  const guards: Guards = { hooks: hooks.filter((hook) => hook === "before_tool"), policy };
  if (readText(file) !== JSON.stringify(guards)) writePrivate(file, JSON.stringify(guards));
}

/** What an extension that does not load may guard. Undefined if nothing. */
export function guardsOfBroken(home: Home, path: string): Guards | undefined {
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
