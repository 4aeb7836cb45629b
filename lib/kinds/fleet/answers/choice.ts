// The `choice` rule: one option, named by its letter, its text or both.
import { bare } from "./notation.js";
import { textKey } from "./text.js";

export const LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";

const LETTER = /^(?:\(([a-z])\)|\[([a-z])\]|([a-z])\)?)$/i;
const LABELLED = /^\(?([A-Z])(?:\)[.:]? ?|[.:] | - | (?=\([^()]+\)$))(.+)$/;
const LABEL_LAST = /^(.+) \(([A-Z])\)$/;
/** What follows a label names a second option, or takes the first back. */
const HEDGE = /(?:^|\b(?:or|and|maybe) |[,/] ?)\(?[A-J]\)?(?:$|[,.]| or | and )|(?:^| )\(?[A-J][).:] |^(?:or|and|is) /;
const RETRACTION =
  /\b(?:[Aa]nswer|[Oo]ption|[Aa]ctually|mean|rather)(?: is)?[:,]? \(?[A-J]\b|\b[A-J]\)? is (?:right|correct|the answer)\b|^(?:[Ii]ncorrect|[Ww]rong)$/;

export interface Label {
  letter: string;
  /** The words after it, as in `B. Paris`. */
  words?: string;
}

export function labelOf(written: string): Label | undefined {
  const text = written.replaceAll("**", "").replace(/^(?:option|choice):? /i, "");
  const letter = LETTER.exec(text)?.slice(1).join("");
  if (letter) return { letter: text.length > 1 ? letter.toUpperCase() : letter };
  const [, label, words] = LABELLED.exec(text) ?? [];
  return label && words ? { letter: label, words: words.replace(/^\(([^()]+)\)$/, "$1") } : undefined;
}

export function isHedged({ words = "" }: Label): boolean {
  return HEDGE.test(words) || RETRACTION.test(words);
}

/** The one letter that a text chooses. A letter with words that are not its option's chooses none. */
export function chosenLetter(text: string, choices?: readonly string[]): string | undefined {
  const label = labelOf(text);
  const letter = label?.letter.toUpperCase() ?? "";
  if (!choices) return label && !isHedged(label) ? letter : undefined;

  const options = choices.map(bare);
  const option = label && options[LETTERS.indexOf(letter)];
  // A small letter may be an option's text, as in algebra.
  if (option !== undefined && !label?.words && (text === letter || !options.includes(text))) return letter;
  for (const key of [String, textKey]) {
    const wanted = key(text);
    const [only, other] = options.flatMap((one, index) => (key(one) === wanted ? LETTERS.charAt(index) : []));
    if (only) return other ? undefined : only;
  }
  const [, before = "", after] = LABEL_LAST.exec(text) ?? [];
  const named = after && options[LETTERS.indexOf(after)];
  if (named && textKey(before) === textKey(named)) return after;
  if (option === undefined || !label?.words) return undefined;
  const spellings = [label.words, `(${label.words})`].map((words) => textKey(bare(words)));
  return spellings.includes(textKey(option)) ? letter : undefined;
}
