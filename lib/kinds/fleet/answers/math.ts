// The `math` rule: formulas with the same value, wherever their variables are put.
import { chance } from "#engine";
import { evaluate, isCompound, isVariable, tokensOf, type Value } from "./expression.js";
import type { Quantity } from "./number.js";
import { ratio, readable } from "./ratio.js";
import { exactly, isSameScalar, type Scalar } from "./scalar.js";
import { type Unit, unitOf, unitsAgree } from "./units.js";

export interface Formula {
  /** The `x` of `x = 5`, which may be left out. */
  subject?: string;
  /** One for each test point, or just one if it has no variable. */
  values: Value[];
  unit: Unit;
}

const POINTS = 6;
const SIGN_OF_MATH = /[\d+\-/^\\π√∞]|\bpi\b/;
/** A date, a range, a score or a telephone number. */
const NOT_ARITHMETIC = /^\d+(?: ?- ?\d+)+$|^\d+(?:\/\d+){2,}$/;

export function formulaOfQuantity({ amount, unit }: Quantity): Formula {
  return { values: [exactly(amount)], unit };
}

export function formulaOf(written: string): Formula | undefined {
  if (!SIGN_OF_MATH.test(written) || NOT_ARITHMETIC.test(written)) return undefined;
  const [, subject, text = written] = /^([a-zA-Zα-ω](?:_\w)?) ?[=∈] ?([^=]+)$/.exec(written) ?? [];
  // A single letter at the end is a variable, though it could be a unit.
  const [, body = text, words = ""] = /^(.+?)(°| \p{L}{2}[\p{L} /]*(?:\^\d)?)$/u.exec(text) ?? [];
  const unit = unitOf(words.trim());
  return readable(() =>
    unit.binding ? { subject, values: valuesOf(text), unit: unitOf("") } : { subject, values: valuesOf(body), unit },
  );
}

function valuesOf(text: string): Value[] {
  const tokens = tokensOf(text);
  return Array.from({ length: tokens.some(isVariable) ? POINTS : 1 }, (_, point) => {
    const valueAt = (signed: string[]): Value => evaluate(signed, (name) => sample(name, point));
    const at = tokens.indexOf("±");
    if (at < 0) return valueAt(tokens);
    const [added = [], taken = []] = ["+", "-"].map((sign) => membersOf(valueAt(tokens.with(at, sign))));
    const others = taken.filter((item) => !added.some((other) => isSameValue(item, other, 0)));
    return { shape: "set", items: [...added, ...others] };
  });
}

function membersOf(value: Value): Value[] {
  return isCompound(value) && ["list", "set"].includes(value.shape) ? value.items : [value];
}

/** Every variable is positive at the first point and negative at the second, which tells √(x²) from x. */
function sample(name: string, point: number): Scalar {
  const isNegative = point < 2 ? point === 1 : chance(point, "sign", name) < 0.5;
  const steps = 503 + Math.floor(chance(point, "size", name) * 3000);
  return exactly(ratio(BigInt(isNegative ? -steps : steps), 1009n));
}

export function isSameFormula(given: Formula, wanted: Formula, tolerance: number): boolean {
  if (given.subject && wanted.subject && given.subject !== wanted.subject) return false;
  const at = ({ values }: Formula, point: number): Value => values[point % values.length] as Value;
  const points = given.values.length > wanted.values.length ? given.values : wanted.values;
  return (
    unitsAgree(given.unit, wanted.unit) &&
    points.every((_, point) => isSameValue(at(given, point), at(wanted, point), tolerance))
  );
}

/** Order counts in all but sets, unions and an equation's sides. A bare list may stand for a set. */
function isSameValue(given: Value, wanted: Value, tolerance: number): boolean {
  if (!isCompound(given) || !isCompound(wanted))
    return !isCompound(given) && !isCompound(wanted) && isSameScalar(given, wanted, tolerance);
  const shapes = [...new Set([given.shape, wanted.shape])].sort().join(" ");
  if (given.items.length !== wanted.items.length) return false;
  if (!["set", "list set", "union", "="].includes(shapes)) {
    const isInPlace = (item: Value, at: number): boolean => isSameValue(item, wanted.items[at] as Value, tolerance);
    return given.shape === wanted.shape && given.items.every(isInPlace);
  }
  const left = [...wanted.items];
  return given.items.every((item) => {
    const at = left.findIndex((other) => isSameValue(item, other, tolerance));
    return at >= 0 && left.splice(at, 1).length > 0;
  });
}
