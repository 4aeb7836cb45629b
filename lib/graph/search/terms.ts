/** What the search index holds for one file: terms, with a space between them. */
export interface SearchTerms {
  /** From the names that the file defines. */
  names: string;
  /** From all of its text: code, comments and strings. */
  body: string;
}

/** BM25 hardly tells more repeats apart, and each one costs a byte of the index. */
const MAX_REPEATS = 12;
/** A longer word is a hash or encoded data. */
const MAX_WORD_LENGTH = 64;
const MAX_CACHED = 100_000;

const WORD = /[\w\u00c0-\u1fff\u3040-\ud7ff]+/g;
/** Scripts that are written without spaces are matched a character at a time. */
const PART =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|\p{Lu}+s?(?!\p{Ll})\d*|\p{Lu}?\p{Ll}+\d*|[\p{Lo}\p{M}]+|\d+/gu;
/** The same for ASCII, where it is several times faster. */
const ASCII_PART = /[A-Z]+s?(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+/g;
const SUFFIX = /(?<=[a-z]{3})(?:ations?|ators?|at(?:e[sd]?|ing)|ions?|ments?|ings?|ers?|ors?|ed|ly|es?|(?<![su])s)$/;

const cache = new Map<string, readonly string[]>();

/** Runs in the parse workers, once for each blob. `names` are those of the file's definitions. */
export function searchTerms(text: string, names: readonly string[] = []): SearchTerms {
  return { names: repeatTerms(countTerms(names.join(" "))), body: repeatTerms(countTerms(text)) };
}

export function countTerms(text: string): Map<string, number> {
  const [words, counts] = [new Map<string, number>(), new Map<string, number>()];
  for (const word of wordsOf(text)) words.set(word, (words.get(word) ?? 0) + 1);
  for (const [word, times] of words)
    for (const term of termsOfWord(word)) counts.set(term, (counts.get(term) ?? 0) + times);
  return counts;
}

export function wordsOf(text: string): string[] {
  return text.match(WORD) ?? [];
}

/** The stem of each part of an identifier and, if it has several, all of them joined: `getURLs` gives get, url, geturl. */
export function termsOfWord(word: string): readonly string[] {
  const known = cache.get(word);
  if (known) return known;
  const parts = word.length > MAX_WORD_LENGTH ? [] : partsOf(word);
  const terms = (parts.length > 1 ? [...parts, parts.join("")] : parts).filter((part) => !/^\w?$/.test(part)).map(stem);
  if (cache.size >= MAX_CACHED) cache.clear();
  cache.set(word, terms);
  return terms;
}

/** Matches any text that holds one of the terms, and little else. A stem differs from its word only from a y or a z on. */
export function prefilterFor(terms: Iterable<string>): RegExp {
  const starts = [...terms].map((term) => [...term.replace(/(?<=..)[yz].*/, "")].join("_*"));
  return new RegExp([...starts, "[^\\0-~]"].join("|"), "i");
}

function partsOf(word: string): string[] {
  if (/^\w+$/.test(word)) return (word.match(ASCII_PART) ?? []).map((part) => part.toLowerCase());
  return (word.match(PART) ?? []).map(foldCaseAndAccents);
}

function foldCaseAndAccents(part: string): string {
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

function repeatTerms(counts: Map<string, number>): string {
  let text = "";
  for (const [term, count] of counts) text += `${term} `.repeat(Math.min(count, MAX_REPEATS));
  return text;
}
