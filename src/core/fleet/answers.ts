export const USUAL_TOLERANCE = 0.005;
const LEAST_OVERLAP = 0.85;

export interface Answer {
  value: string;
  unit?: string;
}

/** Answers that say the same thing. Ids run from `k1`, by support and then by fleet order. */
export interface Candidate extends Answer {
  id: string;
  backers: string[];
}

const SCALES = new Map(
  Object.entries({ thousand: 1e3, million: 1e6, mn: 1e6, billion: 1e9, bn: 1e9, trillion: 1e12, tn: 1e12 }),
);
/** Only money makes these a scale: alone, `5 m` is a length and `5 K` a temperature. */
const MONEY_SCALES = new Map(Object.entries({ k: 1e3, m: 1e6, mm: 1e6, b: 1e9, t: 1e12 }));
const SYNONYMS = [
  "$ usd dollar us$",
  "€ eur euro",
  "£ gbp",
  "% percent pct",
  "k kelvin",
  "c °c celsius",
  "f °f fahrenheit",
  "m metre meter",
  "km kilometre kilometer",
  "cm centimetre centimeter",
  "mm millimetre millimeter",
  "mi mile",
  "ft foot feet",
  "kg kilogram",
  "g gram",
  "s sec second",
  "min minute",
  "h hr hour",
  "yr year",
];
const UNITS = new Map(SYNONYMS.flatMap((row) => row.split(" ").map((word, _, [name = ""]) => [word, name] as const)));
const ROUGHLY = /^(?:about|approximately|approx\.?|around|roughly|circa|nearly|[~≈])\s*/i;
const QUANTITY = /^([-+]?)([$€£]?)\s*(-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?(?:e[-+]?\d+)?|-?\.\d+)(\D*)$/i;
const FILLER = new Set(["degree", "degrees", "deg", "°", "of", "per", "about"]);
const ARTICLES = new Set(["a", "an", "the"]);
const NEGATION = /^(no|not|never|none|neither|nor|cannot|without|false)$|n't$/;

interface Quantity {
  amount: number;
  unit: string;
  /** A bare whole number is a count or a year, which no tolerance may blur. */
  isExact: boolean;
}

export function quantityOf({ value, unit = "" }: Answer): Quantity | undefined {
  const text = plain(value).replace(/[*`]/g, "").trim().replace(/\.$/, "");
  const [, sign, currency = "", digits, rest = ""] = QUANTITY.exec(text.replace(ROUGHLY, "")) ?? [];
  // A float cannot tell longer figures apart, so they are compared as text.
  if (digits === undefined || /^-?\d{16,}$/.test(digits.replaceAll(",", ""))) return undefined;
  const figure = Number(digits.replaceAll(",", ""));
  if (!Number.isFinite(figure)) return undefined;

  const wordsIn = (part: string): string[] =>
    part
      .replace(/\bm(?=[A-Z])/g, "milli")
      .toLowerCase()
      .replace(/per cent/, "%")
      .split(/[\s/]+/)
      .filter(Boolean);
  const own = wordsIn(rest);
  const words = [...own, ...wordsIn(unit)].filter((word) => !FILLER.has(word));
  const [first = ""] = words;
  const scale = SCALES.get(first) ?? (currency || /^k\b/.test(rest) ? MONEY_SCALES.get(first) : undefined);
  const names = [currency, ...words.filter((word) => !scale || word !== first)].filter(Boolean).map(unitName);
  if (own.length > 4 || words.some((word) => NEGATION.test(word))) return undefined;
  return {
    amount: figure * (scale ?? 1) * (sign === "-" ? -1 : 1),
    unit: [...new Set(names)].join(" "),
    isExact:
      /^-?[\d,]+$/.test(digits) &&
      !scale &&
      !ROUGHLY.test(text) &&
      names.every((name) => /^(yr|ad|ce|bce?)$/.test(name)),
  };
}

/** NFKC alone would make 102 of 10². */
function plain(text: string): string {
  return text
    .replace(/(?<=\d)(?=[⁰¹²³⁴-⁹⁻])/g, "^")
    .normalize("NFKC")
    .replaceAll("−", "-");
}

function unitName(word: string): string {
  const singular = word.replace(/(?<=...)s$/, "");
  return UNITS.get(word) ?? UNITS.get(singular) ?? singular;
}

/** Lower-cased words without punctuation or articles. A sign that tells two names apart, as in C++, is kept. */
function wordsOf({ value, unit = "" }: Answer): string[] {
  const text = plain(`${value} ${unit}`)
    .replace(/(?<=\d),(?=\d{3}\b)/g, "")
    .toLowerCase()
    .replaceAll("’", "'");
  const words = text.match(
    /(?:(?<![\p{L}\p{N}])-(?=\d))?[\p{L}\p{M}\p{N}]+(?:(?:'|(?<=\d)[.:/](?=\d))[\p{L}\p{N}]+)*[+#]*|[\p{Sm}\p{So}]/gu,
  ) ?? [text.trim()];
  return words.length > 1 ? words.filter((word) => !ARTICLES.has(word)) : [...words];
}

export function isSameAnswer(a: Answer, b: Answer, tolerance: number = USUAL_TOLERANCE): boolean {
  const [x, y] = [quantityOf(a), quantityOf(b)];
  if (!x || !y) return !x && !y && isSameText(wordsOf(a), wordsOf(b));
  if (x.unit && y.unit && x.unit !== y.unit) return false;
  const allowed = x.isExact && y.isExact ? 0 : tolerance * Math.max(Math.abs(x.amount), Math.abs(y.amount));
  return Math.abs(x.amount - y.amount) <= allowed;
}

/** The same words in the same order, but for a few left out. A figure, a negation or a changed word is never a small difference. */
function isSameText(a: readonly string[], b: readonly string[]): boolean {
  const telling = (words: readonly string[]): string =>
    words.flatMap((word) => (NEGATION.test(word) ? "not" : /\d/.test(word) ? word : [])).join(" ");
  const shared = (words: readonly string[], others: readonly string[]): string[] =>
    [...new Set(words)].filter((word) => others.includes(word));
  const common = shared(a, b);
  const overlap = common.length / new Set([...a, ...b]).size;
  const isPart = common.length === Math.min(new Set(a).size, new Set(b).size);
  // The overlap of two answers with no words is NaN, and they are the same.
  return (
    isPart && !(overlap < LEAST_OVERLAP) && common.join(" ") === shared(b, a).join(" ") && telling(a) === telling(b)
  );
}

/** Give the answers in fleet order: it breaks every tie. */
export function cluster(
  answers: ReadonlyArray<Answer & { agent: string }>,
  tolerance: number = USUAL_TOLERANCE,
): Candidate[] {
  const groups: Array<Array<Answer & { agent: string }>> = [];
  for (const answer of answers) {
    const group = groups.find((members) => members.every((member) => isSameAnswer(member, answer, tolerance)));
    if (group) group.push(answer);
    else groups.push([answer]);
  }
  return groups
    .toSorted((a, b) => b.length - a.length)
    .map((members, index) => {
      const uses = ({ value }: Answer): number => members.filter((member) => member.value === value).length;
      const { value, unit } = members.reduce((best, member) => (uses(member) > uses(best) ? member : best));
      return { id: `k${index + 1}`, value, unit, backers: members.map(({ agent }) => agent) };
    });
}

export function answerText({ value, unit }: Answer): string {
  return unit && !value.endsWith(unit) ? `${value} ${unit}` : value;
}
