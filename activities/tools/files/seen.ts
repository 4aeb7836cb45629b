// Which version of each file the model knows, so that replacing a whole file cannot drop a change that it has not seen.
// A result reports versions in `details.seen`, and the transcript folds those.
import { statSync } from "node:fs";
import { LRUCache } from "lru-cache";
import { EFFECTS, type Fields } from "#engine";
import { hashOf } from "../../../lib/store/blobs.js";
import { statKey } from "../../../lib/system/stat-key.js";
import { type Tool, type ToolContext, type ToolResult, WAITING } from "../tool.js";
import { plainText } from "./splice.js";
import { findTextFile } from "./text-file.js";

type Content = Buffer | string;

/** By path, so that a command costs a `stat` of each file that the model has seen, and not a read. */
const hashed = new LRUCache<string, { key?: string; version?: string }>({ max: 10_000 });

/** Hashes the plain text, so a change of line endings alone is not a new version. */
function textVersion(content: Content): string {
  return hashOf(plainText(String(content))).slice(0, 16);
}

/** False for a file that the model has never seen. */
export function isStale({ seen }: ToolContext, real: string, content: Content): boolean {
  const version = seen?.get(real);
  return version !== undefined && version !== textVersion(content);
}

/** For a result's details: the model now knows the file to hold `content`. */
export function seenAs(real: string, content: Content): Fields {
  return { seen: { [real]: textVersion(content) } };
}

/**
 * Runs a tool, and marks a command's changes to files that the model was up to date with as seen.
 * Skipped for a call that a crash interrupted, because anyone may have changed the files in between.
 */
export async function runTrackingChanges(
  { effect }: Tool,
  context: ToolContext,
  run: () => ReturnType<Tool["run"]>,
): Promise<ToolResult | typeof WAITING> {
  if (!EFFECTS[effect].writes || effect === "edit" || context.earlier) return run();
  const current = [...(context.seen ?? [])].filter(([real, version]) => savedVersion(real) === version);
  const result = await run();
  const changed = current.flatMap(([real, before]) => {
    const after = savedVersion(real);
    return after === before ? [] : [[real, after ?? null]];
  });
  if (result === WAITING || changed.length === 0) return result;
  return { ...result, details: { ...result.details, seen: Object.fromEntries(changed) } };
}

/** Undefined for whatever is not a text file that can be read. */
function savedVersion(real: string): string | undefined {
  try {
    const since = Date.now();
    const key = statKey(statSync(real), since);
    const known = hashed.get(real);
    if (key !== undefined && known?.key === key) return known.version;
    const bytes = findTextFile(real, real);
    const version = bytes && textVersion(bytes);
    hashed.set(real, { key, version });
    return version;
  } catch {
    return undefined;
  }
}
