import { UsageError } from "../../engine/errors.js";
import { termsOf, wordsOf } from "./terms.js";

const LONGEST_QUESTION = 10_000;
const MOST_TERMS = 64;

const FILLER = new Set(
  `a about after all also an and any are as at be been before but by can could did do does doesn don for from had has
  have how if in into is isn it its me my no not of on or our should so some than that the their them then there these
  they this those to us was we were what when where which while who why will with would you your`.split(/\s+/),
);

/** Words that frame a request about any code. They still count, since some code is about bugs or fixtures. */
const FRAMING = new Set(
  `allow avoid bug caused code correctly crash defined find fix function happen implemented incorrect logic make
  regression support used using work`
    .split(/\s+/)
    .flatMap(termsOf),
);
const FRAMING_WEIGHT = 0.2;
/** Code abbreviates: `auth` stands for authentication, and `config` for configuration. */
const ABBREVIATION_WEIGHT = 0.3;
const SHORTEST_ABBREVIATION = 4;

/** Each term to look for and its weight. Terms hold only letters and digits, so none can be FTS syntax. */
export function termsFor(question: string): Map<string, number> {
  if (!question.trim()) throw new UsageError("The question is empty.");
  if (question.length > LONGEST_QUESTION)
    throw new UsageError(`The question is over ${LONGEST_QUESTION.toLocaleString("en-US")} characters.`);
  const words = wordsOf(question.normalize("NFC"));
  const telling = words.filter((word) => !FILLER.has(word.toLowerCase()));
  const chosen = telling.length > 0 ? telling : words;

  const weights = new Map<string, number>();
  const add = (term: string, weight: number): void => {
    if (weights.size < MOST_TERMS) weights.set(term, Math.max(weight, weights.get(term) ?? 0));
  };
  const terms = chosen.flatMap(termsOf).filter((term) => !/^\d{1,2}$/.test(term));
  for (const term of terms) add(term, FRAMING.has(term) ? FRAMING_WEIGHT : 1);
  for (const word of chosen.filter((word) => /^[A-Za-z][a-z]{7,}$/.test(word) && !FRAMING.has(termsOf(word)[0] ?? "")))
    for (let length = SHORTEST_ABBREVIATION; length <= 6; length++)
      add(word.slice(0, length).toLowerCase(), ABBREVIATION_WEIGHT);
  return weights;
}
