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

/** For numbers that are not whole, where nothing else is asked for. */
export const USUAL_TOLERANCE = 0.005;

/** Answers that say the same thing. Ids run from `k1`, by support and then by lot. */
export interface Candidate extends Answer {
  id: string;
  backers: string[];
}

/** A round's answers carry their question's rule, so that any strategy groups them as they will be scored. */
type Ruled = Answer & { matching?: Matching };

type Vote = Ruled & { agent: string; lot?: number };

function agree(a: ParsedAnswer, b: ParsedAnswer, tolerance: number | undefined): boolean {
  const areMeasured = a.quantity?.isWhole === false && b.quantity?.isWhole === false;
  const share = tolerance ?? (areMeasured ? USUAL_TOLERANCE : 0);
  return matches(a, b, share) || matches(b, a, share);
}

export function isSameAnswer(a: Ruled, b: Ruled, tolerance?: number): boolean {
  if (a.value === b.value && a.unit === b.unit) return true;
  const matching = a.matching ?? b.matching ?? {};
  return agree(read(a, matching), read(b, matching), tolerance ?? matching.tolerance);
}

/** Give the answers in fleet order. Each joins the first group with all of whose answers it agrees. */
export function cluster(answers: readonly Vote[], tolerance?: number): Candidate[] {
  const matching = answers[0]?.matching ?? {};
  const groups: Array<Array<Vote & { reading: ParsedAnswer }>> = [];
  for (const answer of answers) {
    const twin = groups.flat().find(({ value, unit }) => value === answer.value && unit === answer.unit);
    const reading = twin?.reading ?? read(answer, matching);
    const group = groups.find((members) =>
      members.every((member) => agree(member.reading, reading, tolerance ?? matching.tolerance)),
    );
    if (group) group.push({ ...answer, reading });
    else groups.push([{ ...answer, reading }]);
  }
  return groups
    .toSorted((a, b) => b.length - a.length || lotOf(a) - lotOf(b))
    .map((members, index) => {
      const uses = ({ value }: Answer): number => members.filter((member) => member.value === value).length;
      const { value, unit } = members.reduce((best, member) => (uses(member) > uses(best) ? member : best));
      return { id: `k${index + 1}`, value, unit, backers: members.map(({ agent }) => agent) };
    });
}

/** Uses one spelling's lot, so that neither the agents' order nor the number of spellings decides a tie. */
function lotOf(members: readonly Vote[]): number {
  return members.reduce((first, member) => (answerText(member) < answerText(first) ? member : first)).lot ?? 0;
}
