import { type Departure, escapeRegExp, withoutHandles } from "#engine";
import { COMMAND_IDS, replacePaths } from "./recording.js";

const SHOWN_LINES = 3;
const SHOWN_WIDTH = 160;
/** Of a long line, so much is kept before the first character that differs. */
const LEAD = 40;

const TIMES = [
  /\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?/g,
  /\b(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) +\d\d? \d\d:\d\d(:\d\d)?/g,
  /(?<![\w:])\d\d?:\d\d:\d\d(\.\d+)?\b/g,
  /(?<![\w.])(\d+m ?)?\d+(\.\d+)? ?([nµum]?s|secs?|(milli)?seconds?)\b/g,
  /(?<=\bduration_ms:? )\d+(\.\d+)?/g,
];

/** What the recording and the replay each have their own of. Both sides' are masked in both texts. */
export interface Incidentals {
  ids: readonly string[];
  /** Each side's roots, in order. */
  roots: ReadonlyArray<readonly string[]>;
  /** The text holds a command's output. In a file, a changed time is a real change. */
  hasTimes: boolean;
}

/** The first lines that differ in more than incidentals, or undefined if none does. */
export function firstDifference(
  expected: string,
  actual: string,
  incidentals: Incidentals,
): Pick<Departure, "expected" | "actual"> | undefined {
  if (expected === actual) return undefined;
  const [theirs, ours] = [masked(expected, incidentals).split("\n"), masked(actual, incidentals).split("\n")];
  const line = sharedLength(theirs, ours);
  if (line === theirs.length && line === ours.length) return undefined;

  const sharedEnd = sharedLength(theirs.slice(line).reverse(), ours.slice(line).reverse());
  const column = Math.max(0, sharedLength(theirs[line] ?? "", ours[line] ?? "") - LEAD);
  const excerpt = (lines: string[]): string =>
    lines
      .slice(line, Math.min(line + SHOWN_LINES, lines.length - sharedEnd))
      .map((text, index) => (index === 0 && column > 0 ? `…${text.slice(column)}` : text))
      .map((text) => (text.length > SHOWN_WIDTH ? `${text.slice(0, SHOWN_WIDTH)}…` : text).toWellFormed())
      .join("\n");
  return { expected: excerpt(theirs), actual: excerpt(ours) };
}

function sharedLength(a: ArrayLike<string>, b: ArrayLike<string>): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

function masked(text: string, { ids, roots, hasTimes }: Incidentals): string {
  const folders = new Map(roots.flatMap((side) => side.map((root, index) => [root, `<root ${index + 1}>`] as const)));
  const longestFirst = ids.toSorted((a, b) => b.length - a.length).map(escapeRegExp);
  const plain = withoutHandles(replacePaths(text, folders))
    .replace(new RegExp(`(?<!\\w)(?:${longestFirst.join("|")})(?!\\w)`, "g"), "<run>")
    .replace(COMMAND_IDS, "<command>");
  return hasTimes ? TIMES.reduce((rest, pattern) => rest.replace(pattern, "<time>"), plain) : plain;
}
