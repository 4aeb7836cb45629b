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
/** Units, and counted things, whose plural need not end in s. */
const NOUN = new RegExp(
  `^(?:${[
    "people|children|[a-z]*men|teeth|mice|geese|oxen|dice|sheep|fish|deer|cattle|aircraft|staff|fruit|[a-z]+ae",
    "yen|yuan|won|rand|baht|pence|cent|day|week|month|unit|acre|yard|ton|gal|gallon|tsp|tbsp|bit|byte|bpm|mpg|ppm|ppb",
    "atm|bar|torr|amp|ampere|ohm|farad|henry|coulomb|tesla|weber|gauss|pascal|[a-z]*hertz|horsepower|lux|rad|radian",
    "amu|mole|molar|dyne|erg|lbf|lbm|psia|psig",
  ].join("|")})$`,
);
/** After a unit, these say what was measured and leave the amount alone. */
const NEUTRAL =
  /^(?:each|apiece|total|all|overall|altogether|together|combined|now|left|leftover|remaining|needed|profit|change|worth|old|long|wide|tall|high|deep|thick|away)$/;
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
    "off|out|down|too|short|shy|extra|other|another|higher|lower|greater|larger|smaller|bigger|earlier|later|than|mistaken",
    "was|has|does|its|this|seems|fails|differs|exceeds|always|sometimes|besides|[a-z]+wards?|[a-z]{3,}[ai]bly",
  ].join("|")})$`,
);

/** `isOne`: the number is 1, so what it counts is in the singular. */
export function unitOf(written: string, isOne = false): Unit {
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
      const unit = unitNamed(base);
      const name = unit ?? wordNamed(base);
      const isCounted =
        name !== undefined && ((isOne && !/[^e]ed$/.test(base)) || /[^su]s$/.test(base) || NOUN.test(base));
      return {
        word,
        name: (name ?? base) + power,
        isKnown: name !== undefined,
        isHead: unit !== undefined || isCounted,
      };
    });
  // A unit may be given twice, as in "$18 dollars".
  const names = words.map(({ name }) => name).filter((name, at, all) => name !== all[at - 1]);
  const binding = words.length > 6 || words.some(({ isKnown }) => !isKnown) || !namesWhatIsCounted(words);
  return { name: names.join(" "), binding };
}

/**
 * No list holds every word that changes an amount, so a phrase passes only by its form: it ends in a unit or a plural,
 * as "red apples" does and "dollars off" does not, or does so before a link, as "cups of flour" does.
 */
function namesWhatIsCounted(words: Array<{ word: string; name: string; isHead: boolean }>): boolean {
  const said = words.filter(({ name }) => !NEUTRAL.test(name));
  if (LINK.test(said.at(-1)?.name ?? "")) return false;
  const link = said.findIndex(({ word }) => LINK.test(word) || /^(?:in|for|from|with)$/.test(word));
  const head = link > 0 ? said[link - 1] : said.at(-1);
  return !head || head.isHead || said[0]?.name === "per";
}

function singularOf(word: string): string {
  return word.replace(/(?<=..)s$/, "");
}

function unitNamed(word: string): string | undefined {
  const known =
    NAMES.get(word) ??
    (word.length > 2 ? (NAMES.get(word.toLowerCase()) ?? NAMES.get(singularOf(word).toLowerCase())) : undefined);
  return known ?? (SYMBOL.test(word) ? word : undefined);
}

function wordNamed(word: string): string | undefined {
  if (LINK.test(word)) return word;
  const isNoun = /^(?=.*[aeiouy])[a-z][a-z-]{2,}$/.test(word) && !NOT_A_UNIT.test(word) && !monthOf(word);
  return isNoun ? singularOf(word) : undefined;
}

/** Units are not converted. One may be left out, and so may the "per day" of a sum of money or a count of things. */
export function unitsAgree(a: Unit, b: Unit): boolean {
  if (a.name === b.name) return true;
  if (a.binding || b.binding) return false;
  const [short, long] = a.name.length < b.name.length ? [a.name, b.name] : [b.name, a.name];
  const isMeasure = /^\p{L}/u.test(short) && (NAMES.has(short) || SYMBOL.test(short) || short.includes("^"));
  return !short || (!isMeasure && ["per", "a", "an"].some((link) => long.startsWith(`${short} ${link} `)));
}
