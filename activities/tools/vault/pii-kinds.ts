// What personal data looks like. Every repetition is bounded, so that a scan takes time in proportion to the text.
import { isIP } from "node:net";

interface Detector {
  kind: string;
  /** Where it has a group named `value`, only that is the data. */
  pattern: RegExp;
  isValid?(value: string): boolean;
  /** Matched by shape alone, so the surrounding text may show that it is another kind of number. */
  bare?: boolean;
}

const raw = String.raw;
/** What stands between a label and its value in prose, a form, a table or JSON. */
export const GAP = raw`(?:[\s:#=*_|."'()\\-]|\b(?:is|was|on)\b|(?:number|num|no|id)(?![a-z])){0,24}`;
const MONTH = raw`(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?`;
const DAY = raw`\d{1,2}(?:st|nd|rd|th)?`;
const DATE = raw`\d{1,4}[/.-]\d{1,2}[/.-]\d{1,4}|${DAY}[ -](?:of )?${MONTH},?[ -]\d{2,4}|${MONTH} ${DAY},? \d{4}`;
const CODE = raw`(?=[a-z-]{0,8}\d)[a-z\d][a-z\d-]{4,19}(?: \d{2,6}\b){0,3}`;
const WORD = raw`\p{Lu}[\p{L}\p{M}'’-]{1,30}`;
const STREET =
  "Street|St|Avenue|Ave|Road|Rd|Boulevard|Blvd|Lane|Ln|Drive|Dr|Court|Ct|Place|Pl|Square|Terrace|Way|Close|Crescent|Gardens|Parkway|Highway";
const POSTCODE = raw`[A-Z]{2} \d{5}(?:-\d{4})?|[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}`;
const TITLE = "Mr|Mrs|Ms|Mx|Miss|Dr|Doctor|Prof|Professor|Sir|Dame|Rev";
const NAME = raw`(?:\p{Lu}\. ?|(?:van|von|de|der|da|bin) ){0,4}${WORD}`;
const KEYS = [
  raw`(?:sk|rk)[-_](?=[\w-]{0,200}\d)[\w-]{20,200}`,
  raw`(?:gh[pousr]_|github_pat_|glpat-|npm_|hf_|xox[abprs]-|AIza)(?=[\w-]{0,200}[\dA-Z])[\w-]{24,200}`,
  raw`A[KS]IA[A-Z\d]{16}`,
  raw`eyJ[\w-]{8,2000}\.eyJ[\w-]{8,2000}\.[\w-]{8,2000}`,
];

const shapePattern = (source: string): RegExp =>
  new RegExp(raw`(?<![\p{sc=Latin}\d])(?:${source})(?![\p{sc=Latin}\d])`, "dgu");

/** A space in `label` stands for any separator or none, as in `date_of_birth` and `dateOfBirth`. */
const labelPattern = (label: string, value: string): RegExp =>
  new RegExp(raw`(?<![a-z])(?:${label.replaceAll(" ", raw`\\?[ _-]?`)})${GAP}(?<![a-z])(?<value>${value})`, "dgi");

const digitsOf = (text: string): number[] => [...text.replace(/\D/g, "")].map(Number);

const hasDigits =
  (least: number, most = Infinity) =>
  (text: string): boolean =>
    digitsOf(text).length >= least && digitsOf(text).length <= most;

function passesLuhn(text: string): boolean {
  const doubled = digitsOf(text)
    .reverse()
    .map((digit, index) => digit * (1 + (index % 2)));
  return doubled.reduce((sum, value) => sum + (value > 9 ? value - 9 : value), 0) % 10 === 0;
}

function passesMod97(text: string): boolean {
  const iban = text.replaceAll(" ", "");
  const number = (iban.slice(4) + iban.slice(0, 4)).replace(/[A-Z]/g, (letter) => `${Number.parseInt(letter, 36)}`);
  return iban.length >= 15 && BigInt(number) % 97n === 1n;
}

function passesMod11(text: string): boolean {
  return digitsOf(text).reduce((sum, digit, index) => sum + digit * (10 - index), 0) % 11 === 0;
}

/** When two detectors match the same text, the first one's kind is used. */
export const DETECTORS: readonly Detector[] = [
  {
    kind: "EMAIL",
    pattern: shapePattern(raw`[\p{L}\d][\p{L}\d._%+'\\-]{0,63}(?:@|%40)(?:[\p{L}\d-]{1,63}\.){1,8}\p{L}{2,24}`),
    isValid: (text) => !/^git@|\.(png|jpe?g|gif|svg|webp|js|css|tgz)$/i.test(text),
  },
  {
    kind: "CARD",
    pattern: shapePattern(raw`[2-6]\d{12,18}|[2-6]\d{3}([ -])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5})`),
    isValid: passesLuhn,
    bare: true,
  },
  // Once for each count of groups, since a word or a number after an IBAN looks like one more.
  ...[2, 3, 4, 5, 6, 7].flatMap((groups) =>
    ["", raw` ?[A-Z\d]{1,3}`].map(
      (rest): Detector => ({
        kind: "IBAN",
        pattern: shapePattern(raw`[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){${groups}}${rest}`),
        isValid: passesMod97,
      }),
    ),
  ),
  { kind: "SSN", pattern: shapePattern(raw`(?!000|666|9)\d{3}-(?!00)\d\d-(?!0000)\d{4}`), bare: true },
  { kind: "SSN", pattern: labelPattern("ssn|social security", raw`\d{3}[ -]?\d\d[ -]?\d{4}\b`) },
  { kind: "NHS", pattern: labelPattern("nhs", raw`\d{3}[ -]?\d{3}[ -]?\d{4}\b`) },
  { kind: "NHS", pattern: shapePattern(raw`\d{3} \d{3} \d{4}`), isValid: passesMod11, bare: true },
  {
    kind: "PHONE",
    pattern: labelPattern(
      "phone|telephone|tel|mobile|cell|fax",
      raw`(?!\d{4}-\d\d-\d\d\b)\+?\(?\d(?:[ ().-]{0,2}\d){6,19}`,
    ),
    isValid: hasDigits(7),
  },
  { kind: "PHONE", pattern: shapePattern(raw`\+(?!\d{1,3}\.\d+(?![\d.]))[1-9](?:[ ().-]{0,2}\d){8,14}`), bare: true },
  {
    kind: "PHONE",
    pattern: shapePattern(raw`(?:1[ .-])?(?:\([2-9]\d\d\) ?\d{3}[ .-]|[2-9]\d\d([ .-])\d{3}\1)\d{4}`),
    bare: true,
  },
  {
    kind: "PHONE",
    pattern: shapePattern(raw`0[1-9]\d{1,3} \d{3,4} ?\d{3,4}`),
    isValid: hasDigits(10, 11),
    bare: true,
  },
  { kind: "IP", pattern: shapePattern(raw`\d{1,3}(?:\.\d{1,3}){3}`), isValid: (text) => isIP(text) > 0, bare: true },
  { kind: "IP", pattern: shapePattern(raw`[\da-fA-F]{4}(?::[\da-fA-F]{0,4}){2,7}`), isValid: (text) => isIP(text) > 0 },
  { kind: "DOB", pattern: labelPattern(raw`date of birth|birth date|birthday|d\.?o\.?b|born`, DATE) },
  { kind: "PASSPORT", pattern: labelPattern("passport", CODE), isValid: hasDigits(5) },
  {
    kind: "LICENCE",
    pattern: labelPattern("(?:driv(?:ing|er['’]?s?) licen[cs]e)|licen[cs]e (?:number|no)", CODE),
    isValid: hasDigits(5),
  },
  { kind: "SORT_CODE", pattern: labelPattern("sort code", raw`\d\d[ -]?\d\d[ -]?\d\d\b`) },
  {
    kind: "ACCOUNT",
    pattern: labelPattern("account|acct|a/c|routing", raw`(?!\d{4}-\d\d-\d\d\b)\d(?:[ -]?\d){6,19}`),
  },
  {
    kind: "MEDICAL_ID",
    pattern: labelPattern("mrn|medical (?:record|id)|patient (?:id|number|no)|medicare|medicaid", CODE),
    isValid: hasDigits(4),
  },
  {
    kind: "SECRET",
    pattern: shapePattern(KEYS.join("|").replaceAll("_", raw`\\?_`).replaceAll("[\\w-]", raw`[\w\\-]`)),
  },
  { kind: "SECRET", pattern: /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^-]{0,5000}(?:-----END [A-Z ]{1,32}-----)?/dg },
  { kind: "SECRET", pattern: /:\/\/[^\s:/@]{1,64}:(?<value>[^\s/@]{1,200})@/dg },
  {
    kind: "SECRET",
    pattern:
      /(?:(?:password|passwd|secret|token|(?:api|access)\\?[ _-]?key)[*"']{0,2} ?[:=][ *"']{0,4}|bearer )(?<value>[^\s"'`,;&()<>]{8,200})/dgi,
    isValid: (text) => /\d/.test(text) && /[a-z]/i.test(text),
  },
  {
    kind: "ADDRESS",
    pattern: shapePattern(
      raw`\d{1,5}[A-Za-z]?,? (?:(?:${WORD}|[NSEW]\.?|\d{1,3}(?:st|nd|rd|th)) ){1,4}(?:${STREET})(?:\.?,? (?:Apt|Flat|Suite|Unit)\.? \w{1,5})?(?:\.?(?:,?\s${WORD}){0,4},?\s(?:${POSTCODE}))?`,
    ),
  },
];

export const TITLED_NAME: Detector = {
  kind: "PERSON",
  pattern: shapePattern(raw`(?:${TITLE})\.? ${NAME}(?: ${NAME}){0,3}`),
};
