import { relative } from "node:path";
import { printable } from "../../lib/engine/text.js";
import type { HookChanges } from "../../lib/graph/hooks/install.js";

export function hookLines(heading: string, { changed }: HookChanges): string {
  return changed.length > 0
    ? printable([`${heading}:`, ...changed.map((path) => `  ${relative(".", path)}`)].join("\n"))
    : "";
}

export function skippedLines({ skipped }: HookChanges): string[] {
  return skipped.map(({ path, reason }) => printable(`Left ${relative(".", path)} as it is: ${reason}.`));
}
