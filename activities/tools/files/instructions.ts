// The files in which a repository instructs its agents.

import { isUtf8 } from "node:buffer";
import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { clip, codeOf, evenLimit, type Instructions, isWithinAny, messageOf, plural, ToolError } from "#engine";
import { foldersFromTop } from "../../../lib/system/git.js";
import { traceLinks } from "./links.js";
import type { Roots } from "./roots.js";
import { findTextFile } from "./text-file.js";

const NAMES = ["AGENTS.md", ".agents/AGENTS.md", ".leela/AGENTS.md"];
/** Read where a folder has none of the others. */
const CLAUDE_NAMES = ["CLAUDE.md", ".claude/CLAUDE.md"];
const MAX_FILES = 40;
const CODE = /^ *(```|~~~).*?^ *\1|`[^`\n]*`/gms;
const IMPORT = /(?<=^|\s)@(\S+\.md)\b/gi;

/** The file policy with one more folder open. */
type Widen = (folder: string) => Roots;

export interface FoundInstructions {
  instructions: Instructions[];
  /** What the user should know of any that the model will not get whole. */
  warnings: string[];
}

/** In characters, for all the files together: an eighth of the window, or up to a quarter of a small one. */
export function instructionsLimit(window: number): number {
  return Math.min(window, 100_000, Math.max(8000, Math.floor(window / 2)));
}

export function hasInstructions(folder: string): boolean {
  return [...NAMES, ...CLAUDE_NAMES].some((name) => existsSync(join(folder, name)));
}

/** The instructions in `folders`, in that order, less those whose real paths are `given` already. */
export function readInstructions(
  folders: readonly string[],
  { roots, widen, limit, given = [] }: { roots: Roots; widen: Widen; limit: number; given?: readonly string[] },
): FoundInstructions {
  const found: Instructions[] = [];
  const seen = new Set(given);
  const warnings: string[] = [];

  /** Says whether the file holds instructions. `from` is the folder whose instructions led to it. */
  const read = (path: string, from: string, followsImports: boolean): boolean => {
    if (!existsSync(path)) return false;
    try {
      const real = realPathOf(path, from, seen, roots, widen);
      if (seen.has(real)) return true;
      if (found.length === MAX_FILES) throw new ToolError(`${path} comes after ${MAX_FILES} other files.`);
      const bytes = findTextFile(real, path);
      const text = new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n").trim();
      if (!bytes || !text) return false;
      seen.add(real);
      found.push({ path, real, text });
      if (!isUtf8(bytes)) warnings.push(`${path} is not UTF-8, so the model misses some of its characters.`);
      for (const [, name = ""] of followsImports ? text.replace(CODE, "").matchAll(IMPORT) : [])
        read(resolve(dirname(path), name), isOpen(roots, real) ? dirname(real) : from, true);
      return true;
    } catch (error) {
      if (!(error instanceof ToolError) && codeOf(error) !== "EACCES") throw error;
      warnings.push(`Instructions were left out: ${messageOf(error)}`);
      return false;
    }
  };
  for (const folder of new Set(folders)) {
    if (NAMES.filter((name) => read(join(folder, name), folder, false)).length > 0) continue;
    for (const name of CLAUDE_NAMES) read(join(folder, name), folder, true);
  }

  const share = evenLimit(
    found.map(({ text }) => text.length),
    limit,
  );
  for (const { path } of found.filter(({ text }) => text.length > share))
    warnings.push(`${path} is over ${plural(share, "character")}, so its middle was cut.`);
  return { instructions: found.map((file) => ({ ...file, text: clip(file.text, share) })), warnings };
}

/**
 * A repository could make the file a link to a secret, and so could the agent, so it is read under the same policy as
 * any other. Only a folder above the roots, which the agent cannot write, may lead to other Markdown in its repository.
 */
function realPathOf(path: string, from: string, seen: ReadonlySet<string>, roots: Roots, widen: Widen): string {
  const wider = widen(foldersFromTop(from)[0] ?? from);
  const real = wider.nonSecret(path);
  if (seen.has(real)) return real;
  const isAbove = ![from, path, ...traceLinks(path).links.map((link) => link.path)].some((on) => isOpen(roots, on));
  return (isAbove && /\.md$/i.test(real) ? wider : roots).readable(path);
}

function isOpen(roots: Roots, path: string): boolean {
  return isWithinAny(roots.all, path);
}
