// The `number` rule: one number, however it is written, with units that agree.
import { decimal, isClose, isWhole, product, type Ratio, raised, ratio, readable, sum } from "./ratio.js";
import { type Unit, unitOf, unitsAgree } from "./units.js";

export interface Quantity {
  amount: Ratio;
  unit: Unit;
  /** A count, a year or a sum, as opposed to a measurement such as 9.81 or 6.02e23. */
  isWhole: boolean;
}

const SCALES = new Map(Object.entries({ hundred: 2, thousand: 3, million: 6, billion: 9, bn: 9, trillion: 12 }));
/** Only money makes these a scale: alone, `5 m` is a length and `5 K` a temperature. */
const MONEY_SCALES = new Map(Object.entries({ k: 3, m: 6, mm: 6, mn: 6, b: 9, t: 12, tn: 12 }));
const ROUGHLY = /^(?:about|approximately|approx\.?|around|roughly|circa|[~≈]) ?/i;
const SIGN = /^([-+]?) ?((?:US)?[$€£¥₹]?) ?(-?)/;
const FRACTION = /^(?:(\d+)(?: |(?=\\)))?(?:(\d+) ?\/ ?(\d+)|\\frac\{(\d+)\}\{(\d+)\})/;
const DECIMAL =
  /^((?:[1-9]\d{0,2}(?:(?:,\d{3})+|(?: \d{3})+)(?!\d)|\d+)(?:\.\d+)?|\.\d+)(?:(?:[eE]| ?[x×*·] ?10\^)([-+]?\d+))?/;

export function quantityOf(written: string): Quantity | undefined {
  const text = written.replace(ROUGHLY, "");
  const [front = "", sign, currency = "", innerSign] = SIGN.exec(text) ?? [];
  if (sign && innerSign) return undefined;
  return readable(() => {
    const figure = figureOf(text.slice(front.length));
    if (!figure) return undefined;
    const [scaled = "", word = ""] = /^ ?([a-z]+)\b/i.exec(figure.rest) ?? [];
    const scale = SCALES.get(word.toLowerCase()) ?? (currency ? MONEY_SCALES.get(word.toLowerCase()) : undefined);
    const rest = figure.rest.slice(scale ? scaled.length : 0);
    // More digits or an operator: it is a date, a list or a formula.
    if (/[\d\\π√∞+±=<>,]|^ ?[-^]/.test(rest.replace(/(?<=\p{L})\^-?\d/gu, ""))) return undefined;

    const unit = unitOf(`${currency} ${rest}`.trim(), !currency && !scale && figure.amount.n === figure.amount.d);
    unit.binding ||= /^\p{L}(?![\p{L}/])/u.test(rest);
    const factor = ratio((sign === "-" || innerSign ? -1n : 1n) * 10n ** BigInt(scale ?? 0));
    const amount = product(figure.amount, factor);
    const isRounded = figure.hasPoint && (figure.hasExponent || scale !== undefined);
    return { amount, unit, isWhole: isWhole(amount) && !isRounded };
  });
}

function figureOf(
  text: string,
): { amount: Ratio; rest: string; hasPoint?: boolean; hasExponent?: boolean } | undefined {
  const fraction = FRACTION.exec(text);
  if (fraction) {
    const [all, whole = "0", ...parts] = fraction;
    const [n = "", d = ""] = parts.filter(Boolean);
    return { amount: sum(decimal(whole), ratio(BigInt(n), BigInt(d))), rest: text.slice(all.length) };
  }
  const [all = "", digits, exponent] = DECIMAL.exec(text) ?? [];
  if (!digits) return undefined;
  const amount = product(decimal(digits.replace(/[, ]/g, "")), raised(ratio(10n), BigInt(exponent ?? 0)));
  return { amount, rest: text.slice(all.length), hasPoint: digits.includes("."), hasExponent: Boolean(exponent) };
}

/** `50%` is both `0.5` and, with its unit left out, `50`. */
export function isSameQuantity(given: Quantity, wanted: Quantity, tolerance: number): boolean {
  if (!unitsAgree(given.unit, wanted.unit)) return false;
  const share = ({ amount, unit }: Quantity): Ratio =>
    unit.name === "%" ? { n: amount.n, d: amount.d * 100n } : amount;
  return isClose(given.amount, wanted.amount, tolerance) || isClose(share(given), share(wanted), tolerance);
}
