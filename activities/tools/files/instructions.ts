import { isUtf8 } from "node:buffer";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { clip, codeOf, messageOf, type PromptContext, plural, ToolError } from "#engine";
import type { Roots } from "./roots.js";
import { findTextFile } from "./text-file.js";

const NAMES = ["AGENTS.md", ".agents/AGENTS.md", ".leela/AGENTS.md"];
const MAX_CHARACTERS = 8000;

/** The projects' instructions to an agent, and what the user should know of any that the model will not get whole. */
export function readInstructions(
  roots: Roots,
  window: number,
): { instructions: PromptContext["instructions"]; warnings: string[] } {
  // As many characters as the window has tokens is about a quarter of it.
  const limit = Math.min(MAX_CHARACTERS, window);
  const found = new Map<string, { path: string; text: string }>();
  const warnings: string[] = [];
  for (const path of roots.all.flatMap((root) => NAMES.map((name) => join(root, name))).filter(existsSync)) {
    try {
      // A repository could make this file a link to a secret, so it is read under the same policy as any other.
      const real = roots.readable(path);
      const bytes = findTextFile(real, path);
      const text = new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n").trim();
      if (!bytes || !text || found.has(real)) continue;
      found.set(real, { path, text: clip(text, limit) });
      if (!isUtf8(bytes)) warnings.push(`${path} is not UTF-8, so the model misses some of its characters.`);
      if (text.length > limit) warnings.push(`${path} is over ${plural(limit, "character")}, so its middle was cut.`);
    } catch (error) {
      if (!(error instanceof ToolError) && codeOf(error) !== "EACCES") throw error;
      warnings.push(`Instructions were left out: ${messageOf(error)}`);
    }
  }
  return { instructions: [...found.values()], warnings };
}
