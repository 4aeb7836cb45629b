// Which findings a change reaches: those to check again, and under `since` those that it may have caused.
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { ToolError } from "#engine";
import type { FindingData, ScanPlan } from "../../lib/kinds/scan/model.js";
import { definedOn, type OldName } from "../../lib/kinds/scan/old-names.js";
import type { DiffRow } from "../../lib/kinds/scan/patch.js";
import { isSecret } from "../../lib/system/secret-paths.js";
import type { Attempt } from "../runtime/attempt.js";
import { Roots } from "../tools/files/roots.js";
import type { GraphContext } from "../tools/graph/graph-tool.js";
import { type Span, type Surroundings, surroundings } from "../tools/graph/surroundings.js";
import { sourceLines } from "./content.js";
import type { GitSource } from "./source.js";

/** Of a line that is in no symbol, this many on each side stand for one. */
const NEAR = 3;
const NOTHING: Surroundings = { users: [], used: [] };

/** What a change does to each file. Lines are numbered as they are after it. */
export type Touched = TouchedFile[];

interface TouchedFile {
  path: string;
  added: number[];
  removed_before: number[];
  /** Those whose definitions it alters or takes away. */
  names: string[];
}

export function touchedIn(path: string, rows: readonly DiffRow[], gone: readonly OldName[]): TouchedFile {
  const linesOf = (sign: string): number[] => [
    ...new Set(rows.filter(({ mark, text }) => mark === sign && text.trim()).map(({ after }) => after)),
  ];
  const names = [...definedOn("-", rows), ...gone.map(({ word }) => word)];
  return { path, added: linesOf("+"), removed_before: linesOf("-"), names };
}

function changedNames(touched: Readonly<Touched>): Set<string> {
  return new Set(touched.flatMap(({ names }) => names));
}

/** A scan can do without the graph, so its failure is only a notice. */
export async function askGraph(
  attempt: Attempt,
  root: string,
  budget: number,
  ask: (context: GraphContext) => Promise<{ text: string }>,
): Promise<string | undefined> {
  const { run, store, environment, signal } = attempt;
  const roots = new Roots({ ...run.spec, roots: [root] }, store.home, environment.shell.HOME);
  try {
    return (await ask({ roots, env: environment.shell, budget, signal })).text;
  } catch (error) {
    signal.throwIfAborted();
    if (!(error instanceof ToolError)) throw error;
    await attempt.notice("graph", `The scan goes on without the code graph. ${error.message}`);
    return undefined;
  }
}

/** Undefined if there is no graph. */
export async function surroundingsOf(
  attempt: Attempt,
  checkout: string,
  findings: readonly FindingData[],
): Promise<Surroundings[] | undefined> {
  if (findings.length === 0) return [];
  const places = findings.map(({ path, line }) => ({ path, line }));
  const text = await askGraph(attempt, checkout, 0, (context) => surroundings.run({ places }, context));
  return text === undefined ? undefined : JSON.parse(text);
}

export function relatedFiles({ users, used }: Surroundings = NOTHING): string[] {
  return [...new Set([...used, ...users].map(({ path }) => path))];
}

export function linesIn(checkout: string, path: string): string[] {
  const file = join(checkout, path);
  return !isSecret(file) && statSync(file, { throwIfNoEntry: false })?.isFile() ? sourceLines(readFileSync(file)) : [];
}

function spanOf({ path, line }: FindingData, { own }: Surroundings = NOTHING): Omit<Span, "id"> {
  return own ?? { path, line: Math.max(1, line - NEAR), end: line + NEAR };
}

/** The graph has no edge to a constant, or to a name that is gone. */
function usesName(checkout: string, { path, line, end }: Omit<Span, "id">, names: ReadonlySet<string>): boolean {
  const text = linesIn(checkout, path)
    .slice(line - 1, end)
    .join("\n");
  return (text.match(/[\p{L}\p{N}_$]+/gu) ?? []).some((word) => names.has(word));
}

/**
 * Marks the findings whose neighbours, as they are now, have changed since their verdicts were given, `at` a commit that
 * may lie within the range. `followFindings` knows only the earlier neighbours.
 */
export async function markReached(
  attempt: Attempt,
  source: GitSource,
  { earlier, range }: ScanPlan,
  touched: Touched,
  at: string | null,
): Promise<void> {
  const settled = earlier.filter(({ verdict, stale, deleted, lost }) => verdict && !stale && !deleted && !lost);
  if (settled.length === 0) return;
  const checkout = await source.checkout(range.to);
  const around = await surroundingsOf(attempt, checkout, settled);
  const paths = new Set((await source.changes(at, range.to)).map(({ path }) => path));
  const names = changedNames(touched.filter(({ path }) => paths.has(path)));
  for (const [index, finding] of settled.entries()) {
    const own = around?.[index];
    if (relatedFiles(own).some((path) => paths.has(path)) || usesName(checkout, spanOf(finding, own), names))
      finding.stale = true;
  }
}

export function isAdded(files: Readonly<Touched>, { path, line }: FindingData): boolean {
  return files.some((file) => file.path === path && file.added.includes(line));
}

/** Whether the change alters the symbol that holds the finding, a direct user of it, or something that it uses. */
export function isReached(
  checkout: string,
  touched: Readonly<Touched>,
  finding: FindingData,
  around: Surroundings,
): boolean {
  const own = spanOf(finding, around);
  const isAltered = ({ path, line, end }: Omit<Span, "id">): boolean => {
    const { added = [], removed_before = [] } = touched.find((file) => file.path === path) ?? {};
    return added.some((at) => line <= at && at <= end) || removed_before.some((at) => line <= at && at <= end + 1);
  };
  return [own, ...around.users, ...around.used].some(isAltered) || usesName(checkout, own, changedNames(touched));
}
