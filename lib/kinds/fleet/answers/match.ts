// Whether two answers are the same. Scores and votes both ask here, so this runs in workflows: it is pure and bounded.
import { answerText } from "#engine";
import { chosenLetter, isHedged, type Label, labelOf } from "./choice.js";
import { type Formula, formulaOf, formulaOfQuantity, isSameFormula } from "./math.js";
import { bare } from "./notation.js";
import { isSameQuantity, type Quantity, quantityOf } from "./number.js";
import { textKey } from "./text.js";
import { unitOf } from "./units.js";

export const RULES = ["exact", "choice", "number", "math"] as const;
export type Rule = (typeof RULES)[number];

export interface Answer {
  value: string;
  unit?: string;
}

/** How the answers to one question are compared. */
export interface Matching {
  /** With none, as by `math`, which takes in numbers, letters and text. */
  rule?: Rule;
  choices?: string[];
  /** A share of the right answer. */
  tolerance?: number;
}

/** An answer in each form that its rule can compare. */
export interface ParsedAnswer {
  /** With its unit, and without one that may be left out. */
  keys: string[];
  letter?: string;
  label?: Label;
  quantity?: Quantity;
  /** The 5 of `x = 5`. It equals a bare number, but not `y = 5`. */
  solution?: Quantity;
  formula?: Formula;
}

const NO_UNIT = /^(?:none|null|n\/?a|unitless|dimensionless|-)$/i;
const SOLVED = /^[a-zA-Z] ?= ?(.+)$/;

export function read(answer: Answer, { rule = "math", choices }: Matching): ParsedAnswer {
  const value = bare(answer.value);
  const written = answer.unit && !NO_UNIT.test(answer.unit) ? bare(answer.unit) : "";
  const text = answerText({ value, unit: written });
  const unit = unitOf(written);
  const core = unit.binding ? text : value;
  const key = textKey(text);
  const keys = [key, core === text ? key : textKey(core)];
  if (rule === "exact") return { keys };
  if (rule === "choice") return { keys, letter: chosenLetter(text, choices) ?? chosenLetter(core, choices) };

  const quantity = quantityOf(text);
  if (rule === "number") return { keys, quantity, solution: quantityOf(SOLVED.exec(text)?.[1] ?? "") };
  // The k of 2k and the i of 2i are factors.
  const isPlain = quantity && !quantity.unit.binding;
  const formula = isPlain ? formulaOfQuantity(quantity) : formulaOf(core);
  if (formula && !isPlain && !unit.binding && unit.name) formula.unit = unit;
  const label = labelOf(core);
  return {
    keys,
    quantity,
    formula,
    label: label && /[A-J]/.test(label.letter) && !isHedged(label) ? label : undefined,
  };
}

/** False too where the rule cannot tell. */
export function matches(given: ParsedAnswer, wanted: ParsedAnswer, tolerance: number): boolean {
  if (given.keys[0] === wanted.keys[0] && given.letter === wanted.letter) return true;
  if (given.letter || wanted.letter) return given.letter === wanted.letter;
  const [found, sought] = wanted.quantity
    ? [given.quantity ?? given.solution, wanted.quantity]
    : [given.quantity, wanted.solution];
  if (found && sought && isSameQuantity(found, sought, tolerance)) return true;
  if (given.formula && wanted.formula) return isSameFormula(given.formula, wanted.formula, tolerance);
  if (given.label && wanted.label) {
    const [ours, theirs] = [given.label.words, wanted.label.words];
    return given.label.letter === wanted.label.letter && (!ours || !theirs || textKey(ours) === textKey(theirs));
  }
  return given.keys[1] === wanted.keys[0] || given.keys[0] === wanted.keys[1];
}

/** The narrowest rule that reads an expected answer. */
export function ruleOf(expected: string): Rule {
  if (/^(?:[A-J]|\([A-Ja-j]\))$/.test(bare(expected))) return "choice";
  const { quantity, formula } = read({ value: expected }, {});
  if (quantity && !quantity.unit.binding) return "number";
  return formula || /\\[a-z]{2}/.test(expected) ? "math" : "exact";
}
