// What may follow a number without changing its value.
import { monthOf } from "./text.js";

export interface Unit {
  /** Empty if there is none. */
  name: string;
  /** It may be a variable or a multiplier, as in `5m` or `5万`, so it cannot be left out. */
  binding: boolean;
}

const SYNONYMS = [
  "$ usd dollar us$",
  "€ eur euro",
  "£ gbp",
  "% percent pct",
  "° deg degree",
  "K kelvin",
  "C °C celsius",
  "F °F fahrenheit",
  "m metre meter",
  "km kilometre kilometer",
  "cm centimetre centimeter",
  "mm millimetre millimeter",
  "in inch inche",
  "mi mile",
  "ft foot feet",
  "kg kilogram",
  "g gram",
  "lb pound",
  "L litre liter",
  "mL ml millilitre milliliter",
  "s sec second",
  "min minute",
  "h hr hour",
  "yr year",
  "N newton",
  "J joule",
  "W watt",
  "V volt",
  "AD CE",
];
const NAMES = new Map(SYNONYMS.flatMap((row) => row.split(" ").map((word, _, [name = ""]) => [word, name] as const)));
const SYMBOL =
  /^(?:[nμmckMGT]?(?:[mgsLNJWVAΩ]|Hz|Pa|mol|eV|Wh|cal)|[kKMGT]i?B|[¥₹¢]|oz|yd|sq|cu|mph|kph|rpm|psi|dB|ha)$/;
const LINK = /^(?:of|a|an|the|per)$/;
/** Words that scale a number, work on it or take it back. */
const NOT_A_UNIT = new RegExp(
  `^(?:${[
    "(?:hundred|thousand|[a-z]*illi[oa]|mill?e?s?$|dozen|lakh|crore|grand|gross|score)[a-z]*",
    "(?:half|halve|third|quarter|fourth|fifth|sixth|seventh|eighth|ninth|tenth|ten|one|two|three|four|five)s?",
    "six|seven|eight|nine|eleven(?:ths?)?|twelve|twelfths?|(?:thir|four|fif|six|seven|eigh|nine)teen(?:ths?)?",
    "(?:twen|thir|for|fif|six|seven|eigh|nine)t(?:y|ieths?)(?:-[a-z]+)?|doubled|tripled|halved|bce",
    "squared|cubed|factorial|root|sqrt|plus|minus|negative|over|point|mod|log|exp|sin|cos|tan|cot|tau|theta|alpha|beta",
    "and|but|not|never|none|nor|either|maybe|perhaps|least|most|more|less|fewer|below|above|under|wrong|incorrect|false",
  ].join("|")})$`,
);

export function unitOf(written: string): Unit {
  const words = written
    .replace(/per cent\b/, "%")
    .replace(/\b(?:square|sq\.?) (\p{L}+)/u, "$1^2")
    .replace(/\b(?:cubic|cu\.?) (\p{L}+)/u, "$1^3")
    .replace(/(?:°|\bdeg(?:rees?)? ) ?(?=[CFK]\b|celsius|fahrenheit|kelvin)/i, "")
    .replace(/^\(([^()]+)\)$/, "$1")
    .replace(/\/|\b(?:each|every) (?=\p{L})/gu, " per ")
    .split(/[ ·*]+/)
    .filter(Boolean)
    .map((word) => {
      const [, base = word, power = ""] = /^(.+)(\^-?\d)$/.exec(word) ?? [];
      const name = nameOf(base);
      return { name: (name ?? base) + power, isKnown: name !== undefined };
    });
  // A unit may be given twice, as in "$18 dollars".
  const names = words.map(({ name }) => name).filter((name, at, all) => name !== all[at - 1]);
  const binding = words.length > 6 || words.some(({ isKnown }) => !isKnown) || LINK.test(names.at(-1) ?? "");
  return { name: names.join(" "), binding };
}

function nameOf(word: string): string | undefined {
  const singular = word.replace(/(?<=..)s$/, "");
  const known =
    NAMES.get(word) ??
    (word.length > 2 ? (NAMES.get(word.toLowerCase()) ?? NAMES.get(singular.toLowerCase())) : undefined);
  if (known) return known;
  if (SYMBOL.test(word) || LINK.test(word)) return word;
  const isNoun = /^(?=.*[aeiouy])[a-z][a-z-]{2,}$/.test(word) && !NOT_A_UNIT.test(word) && !monthOf(word);
  return isNoun ? singular : undefined;
}

/** Units are not converted. One may be left out, and so may the "per day" of a sum of money or a count of things. */
export function unitsAgree(a: Unit, b: Unit): boolean {
  if (a.name === b.name) return true;
  if (a.binding || b.binding) return false;
  const [short, long] = a.name.length < b.name.length ? [a.name, b.name] : [b.name, a.name];
  const isMeasure = /^\p{L}/u.test(short) && (NAMES.has(short) || SYMBOL.test(short) || short.includes("^"));
  return !short || (!isMeasure && ["per", "a", "an"].some((link) => long.startsWith(`${short} ${link} `)));
}
