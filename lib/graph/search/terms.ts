/** What the search index holds for one file: terms, with a space between them. */
export interface SearchTerms {
  /** From the names that the file defines. */
  names: string;
  /** From all of its text: code, comments and strings. */
  body: string;
}

/** BM25 hardly tells more repeats apart, and each one costs a byte of the index. */
const MOST_REPEATS = 12;
/** A longer word is a hash or encoded data. */
const LONGEST_WORD = 64;
const MOST_REMEMBERED = 100_000;

const WORD = /[\w\u00c0-\u1fff\u3040-\ud7ff]+/g;
/** Scripts that are written without spaces are matched a character at a time. */
const PART =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|\p{Lu}+s?(?!\p{Ll})\d*|\p{Lu}?\p{Ll}+\d*|[\p{Lo}\p{M}]+|\d+/gu;
const SUFFIX = /(?<=[a-z]{3})(?:ations?|ators?|at(?:e[sd]?|ing)|ions?|ments?|ings?|ers?|ors?|ed|ly|es?|(?<![su])s)$/;

const remembered = new Map<string, readonly string[]>();

/** Runs in the parse workers, once for each blob. `names` are those of the file's definitions. */
export function searchTerms(text: string, names: readonly string[] = []): SearchTerms {
  return { names: spelled(countTerms(names.join(" "))), body: spelled(countTerms(text)) };
}

export function countTerms(text: string): Map<string, number> {
  const counts = new Map<string, number>();
  for (const word of wordsOf(text)) for (const term of termsOf(word)) counts.set(term, (counts.get(term) ?? 0) + 1);
  return counts;
}

export function wordsOf(text: string): string[] {
  return text.match(WORD) ?? [];
}

/** The stem of each part of an identifier and, if it has several, all of them joined: `getURLs` gives get, url, geturl. */
export function termsOf(word: string): readonly string[] {
  const known = remembered.get(word);
  if (known) return known;
  const parts = word.length > LONGEST_WORD ? [] : (word.match(PART) ?? []).map(folded);
  const terms = (parts.length > 1 ? [...parts, parts.join("")] : parts).filter((part) => !/^\w?$/.test(part)).map(stem);
  if (remembered.size >= MOST_REMEMBERED) remembered.clear();
  remembered.set(word, terms);
  return terms;
}

/** Matches any text that holds one of the terms, and little else. A stem departs from its word only at a y or a z. */
export function sieveFor(terms: Iterable<string>): RegExp {
  const starts = [...terms].map((term) => [...term.replace(/(?<=..)[yz].*/, "")].join("_*"));
  return new RegExp([...starts, "[^\\0-~]"].join("|"), "i");
}

function folded(part: string): string {
  return part
    .toLowerCase()
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "");
}

/** Need not give a word, only the same text for the forms of one: parse, parser and parsing all give pars. */
function stem(part: string): string {
  return part
    .replace(/(?<=..)ie[sd]$/, "y")
    .replace(/(?<=..)is(?=e[sdr]?$|ing$|ation)/, "iz")
    .replace(SUFFIX, "")
    .replace(SUFFIX, "")
    .replace(/(?<=..)([b-df-hj-np-rtv-z])\1$/, "$1");
}

function spelled(counts: Map<string, number>): string {
  let text = "";
  for (const [term, count] of counts) text += `${term} `.repeat(Math.min(count, MOST_REPEATS));
  return text;
}
