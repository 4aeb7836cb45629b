import { OutlastError } from "#engine";
import { type Facts, problemText, type SymbolDefinition } from "../extract/facts.js";
import { fitsIn, joinWithinBudget, signatureOf } from "./answer.js";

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
