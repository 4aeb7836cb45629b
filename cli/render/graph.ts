import { relative } from "node:path";
import { formatBytes, plural, printable } from "#engine";
import { problemText } from "../../lib/graph/extract/facts.js";
import type { GraphCollection, GraphStatus, GraphUpdate } from "../../lib/graph/graph.js";
import type { HookChanges } from "../../lib/graph/hooks/install.js";
import { printableLine } from "../../lib/graph/search/answer.js";
import { deltaText } from "../../lib/graph/search/changes.js";

const PROBLEMS_SHOWN = 20;

export function updateLine({ branch, files, nodes, edges, parsed }: GraphUpdate): string {
  const sizes = [plural(files, "file"), plural(nodes, "node"), plural(edges, "edge")].join(", ");
  return printable(`${branch}: ${sizes}. ${parsed ? `Parsed ${plural(parsed, "file")}.` : "Nothing new to parse."}`);
}

export function statusLines(status: GraphStatus): string {
  const { base_commit, branches, problems, unsupported } = status;
  const deltas = [{ name: "(working tree)", delta: status.delta }, ...branches];
  const width = Math.max(...deltas.map(({ name }) => name.length));
  const lines = [
    updateLine(status),
    `${formatBytes(status.bytes)} in ${status.path}`,
    "",
    `Against the base, ${base_commit?.slice(0, 8) ?? "which is from before the first commit"}:`,
    ...deltas.map(({ name, delta }) => `  ${name.padEnd(width)}  ${deltaText(delta)}`),
  ];
  if (problems.length) lines.push("", `${plural(problems.length, "file")} skipped or read in part:`);
  lines.push(
    ...problems.slice(0, PROBLEMS_SHOWN).map(({ path, problem, line }) => `  ${path} (${problemText(problem, line)})`),
  );
  if (problems.length > PROBLEMS_SHOWN)
    lines.push(`  and ${problems.length - PROBLEMS_SHOWN} more, which --json lists`);
  if (unsupported.length) lines.push("", "In languages that the graph does not read:");
  for (const { language, paths } of unsupported)
    lines.push(`  ${language}: ${paths[0]}${paths.length > 1 ? ` and ${paths.length - 1} more` : ""}`);
  return lines.map(printableLine).join("\n");
}

export function collectionLine({ removed, freed_bytes }: GraphCollection): string {
  return printable(`${removed.length ? `Forgot ${removed.join(", ")}. ` : ""}Freed ${formatBytes(freed_bytes)}.`);
}

export function hookLines(heading: string, { changed }: HookChanges): string {
  return changed.length > 0
    ? printable([`${heading}:`, ...changed.map((path) => `  ${relative(".", path)}`)].join("\n"))
    : "";
}

export function skippedLines({ skipped }: HookChanges): string[] {
  return skipped.map(({ path, reason }) => printable(`Left ${relative(".", path)} as it is: ${reason}.`));
}
