import { OutlastError, oneLine, printable } from "#engine";
import { type Facts, problemText, type SymbolDefinition } from "../extract/facts.js";
import type { GraphNode } from "../model.js";

export const DEFAULT_BUDGET = 2000;
export const MIN_BUDGET = 10;
/** The most edges in a row that a walk follows. */
export const MAX_WALK_DEPTH = 10;
/** Paths and code take more tokens than prose, for which four is usual. */
export const BYTES_PER_TOKEN = 3;
const MAX_SIGNATURE_LENGTH = 140;

/** What a person or a model reads, and the same as JSON. */
export interface GraphAnswer<Data = unknown> {
  text: string;
  data: Data;
}

/** Its `name` is the qualified one. */
export type SourceLocation = Omit<GraphNode, "qualified" | "end">;

export function locationOf({ id, kind, name, qualified, path, line, signature }: GraphNode): SourceLocation {
  return { id, kind, name: qualified || name, path, line, signature };
}

/** `path:line`, the signature, and what encloses the symbol. */
export function nodeLine({ path, line, name, qualified, signature }: GraphNode): string {
  const owner = qualified.slice(0, -name.length - 1);
  return `${path}:${line} ${signatureOf({ name, qualified, signature })}${owner && ` (in ${owner})`}`.trimEnd();
}

export function signatureOf({
  name,
  qualified,
  signature,
}: Pick<GraphNode, "name" | "qualified" | "signature">): string {
  return oneLine(qualified && !signature.includes(name) ? `${name} ${signature}` : signature, MAX_SIGNATURE_LENGTH);
}

/** A repository's names and lines are text: each stays on its line, and none can move a terminal's cursor. */
export function printableLine(line: string): string {
  return printable(line).replaceAll("\n", "\\n");
}

export function bytesOf(line: string): number {
  return Buffer.byteLength(printableLine(line)) + 1;
}

export function tokensInLines(lines: readonly string[]): number {
  return lines.reduce((sum, line) => sum + bytesOf(line), 0) / BYTES_PER_TOKEN;
}

export function fitsIn(budget: number, lines: readonly string[]): boolean {
  return tokensInLines(lines) <= budget;
}

/** The first of the lines that fit in `budget` tokens, and how many were left out. */
export function joinWithinBudget(budget: number, lines: readonly string[]): string {
  const note = (count: number): string => `… and ${count} more`;
  if (fitsIn(budget, lines)) return lines.map(printableLine).join("\n");
  let room = budget * BYTES_PER_TOKEN - bytesOf(note(lines.length));
  const kept = lines.filter((line) => {
    room -= bytesOf(line);
    return room >= 0;
  });
  return [...kept.map(printableLine), note(lines.length - kept.length)].join("\n");
}

/** A file's definitions with their lines: signatures, or only names if those do not fit. */
export function outlineOf({ definitions, problem }: Facts, budget: number): string {
  if (problem && problem !== "syntax")
    throw new OutlastError(`The file is ${problemText(problem)}, so it has no outline.`);
  const lineOf = (each: SymbolDefinition): string =>
    `${"  ".repeat(ownersOf(each).length)}${each.line}-${each.endLine} ${signatureOf(each)}`;
  const warning = problem ? ["The file has a syntax error, so some definitions may be missing."] : [];
  if (definitions.length === 0) return [...warning, "It defines no class, function or type."].join("\n");
  const brief = (each: SymbolDefinition): string => `${"  ".repeat(ownersOf(each).length)}${each.line} ${each.name}`;
  const full = [...warning, ...definitions.map(lineOf)];
  return joinWithinBudget(budget, fitsIn(budget, full) ? full : [...warning, ...definitions.map(brief)]);
}

export function ownersOf({ qualified, name }: SymbolDefinition): string[] {
  const parts = qualified.slice(0, -name.length).split(".").slice(0, -1);
  return parts.map((_, index) => parts.slice(0, index + 1).join("."));
}
