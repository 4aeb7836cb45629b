import { UsageError } from "#engine";
import { termsOfWord, wordsOf } from "./terms.js";

const MAX_QUESTION_LENGTH = 10_000;
const MAX_TERMS = 64;

const STOP_WORDS = new Set(
  `a about after all also an and any are as at be been before but by can could did do does doesn don for from had has
  have how if in into is isn it its me my no not of on or our should so some than that the their them then there these
  they this those to us was we were what when where which while who why will with would you your`.split(/\s+/),
);

/** Words that frame a request about any code. They still count, since some code is about bugs or fixtures. */
const FRAMING = new Set(
  `allow avoid bug caused code correctly crash defined find fix function happen implemented incorrect logic make
  regression support used using work`
    .split(/\s+/)
    .flatMap(termsOfWord),
);
const FRAMING_WEIGHT = 0.2;
/** Code abbreviates: `auth` stands for authentication, and `config` for configuration. */
const ABBREVIATION_WEIGHT = 0.3;
const MIN_ABBREVIATION_LENGTH = 4;

/** Each term to look for and its weight. Terms hold only letters and digits, so none can be FTS syntax. */
export function termsFor(question: string): Map<string, number> {
  if (!question.trim()) throw new UsageError("The question is empty.");
  if (question.length > MAX_QUESTION_LENGTH)
    throw new UsageError(`The question is over ${MAX_QUESTION_LENGTH.toLocaleString("en-US")} characters.`);
  const words = wordsOf(question.normalize("NFC"));
  const significant = words.filter((word) => !STOP_WORDS.has(word.toLowerCase()));
  const chosen = significant.length > 0 ? significant : words;

  const weights = new Map<string, number>();
  const add = (term: string, weight: number): void => {
    if (weights.size < MAX_TERMS) weights.set(term, Math.max(weight, weights.get(term) ?? 0));
  };
  const terms = chosen.flatMap(termsOfWord).filter((term) => !/^\d{1,2}$/.test(term));
  for (const term of terms) add(term, FRAMING.has(term) ? FRAMING_WEIGHT : 1);
  for (const word of chosen.filter(
    (word) => /^[A-Za-z][a-z]{7,}$/.test(word) && !FRAMING.has(termsOfWord(word)[0] ?? ""),
  ))
    for (let length = MIN_ABBREVIATION_LENGTH; length <= 6; length++)
      add(word.slice(0, length).toLowerCase(), ABBREVIATION_WEIGHT);
  return weights;
}
