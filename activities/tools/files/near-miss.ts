// Says why an edit's old text is not in a file, so that the next try needs no other call.

const MAX_SHOWN_LINES = 12;
const MAX_LINE_CHARACTERS = 300;
/** Bounds the search, which compares each of so many lines with every line of the file. */
const MAX_COMPARED_LINES = 30;
const NAMES: Record<string, string> = {
  "\t": "a tab",
  " ": "a space",
  "\n": "a line break",
  "\u00a0": "a no-break space (U+00A0)",
};

/** Both texts are plain. Undefined if nothing in the file is much like `old`. */
export function nearMiss(source: string, old: string): string | undefined {
  const unnumbered = old.replace(/^ *\d+(\|[\da-f]{4}\||[|\t])/gm, "");
  if (unnumbered !== old && unnumbered && source.includes(unnumbered))
    return "Leave out the line numbers, which are not part of the file.";
  const lines = source.split("\n");
  const wanted = old.replace(/^\n+|\n+$/g, "").split("\n");
  const first = nearestStart(lines, wanted.slice(0, MAX_COMPARED_LINES));
  if (first === undefined) return undefined;

  // The text may begin and end in the middle of a line.
  const agrees = (line: string, index: number): boolean => {
    const actual = lines[first + index] ?? "";
    if (index === 0) return wanted.length === 1 ? actual.includes(line) : actual.endsWith(line);
    return index === wanted.length - 1 ? actual.startsWith(line) : actual === line;
  };
  const differing = wanted.findIndex((line, index) => !agrees(line, index));
  const from = first + Math.max(0, differing - MAX_SHOWN_LINES / 2);
  const shown = lines
    .slice(from, Math.min(first + wanted.length, from + MAX_SHOWN_LINES))
    .map((line, at) => `${from + at + 1}|${startOf(line)}`);
  const difference =
    differing < 0
      ? "The line breaks at its start or end differ."
      : `Line ${first + differing + 1} ${differenceOf(lines[first + differing] ?? "", wanted[differing] ?? "")}.`;
  return `The nearest is:\n${shown.join("\n")}\n${difference} Copy the file's text exactly.`;
}

/** Cut between words, since a part of a credential would no longer be masked. */
function startOf(line: string): string {
  return line.length > MAX_LINE_CHARACTERS ? `${line.slice(0, MAX_LINE_CHARACTERS).replace(/[^\s"']+$/, "")}…` : line;
}

/** Without what is hard to see: the kind and amount of space, the kind of quote or dash, and how an accent is encoded. */
function folded(line: string): string {
  return line
    .normalize("NFKC")
    .replace(/[\s\p{Cf}]+/gu, "")
    .replace(/[‘’“”"`]/g, "'")
    .replace(/\p{Pd}/gu, "-");
}

function nearestStart(lines: readonly string[], wanted: readonly string[]): number | undefined {
  const have = lines.map(folded);
  const want = wanted.map(folded);
  // A match of half of the characters, or less, is chance.
  let best: { start?: number; score: number } = { score: want.join("").length / 2 };
  for (let start = 0; start < have.length; start++) {
    const score = want.reduce((sum, line, index) => sum + inCommon(have[start + index] ?? "", line), 0);
    if (score > best.score) best = { start, score };
  }
  return best.start;
}

/** How many characters of `wanted` are in `line`: all, or those that they share at their two ends. */
function inCommon(line: string, wanted: string): number {
  if (line.includes(wanted)) return wanted.length;
  const most = Math.min(line.length, wanted.length - 1);
  let head = 0;
  let tail = 0;
  while (head < most && line[head] === wanted[head]) head++;
  while (head + tail < most && line.at(-1 - tail) === wanted.at(-1 - tail)) tail++;
  return head + tail;
}

/** Names a character only where the eye would miss it, which also keeps those of a masked credential out. */
function differenceOf(line: string, wanted: string): string {
  if (!folded(line).includes(folded(wanted))) return "differs from your text";
  if (line.normalize().includes(wanted.normalize()) && !line.includes(wanted))
    return "encodes an accent differently, so choose text on either side of it";
  let length = 0;
  while (length < wanted.length && line.includes(wanted.slice(0, length + 1))) length++;
  // Indentation is compared from the start of the line, and not from wherever a space is.
  const at = wanted.slice(0, length).trim() ? line.indexOf(wanted.slice(0, length)) : 0;
  length = 0;
  while (length < wanted.length && line[at + length] === wanted[length]) length++;
  return `has ${nameOf(line[at + length])} at column ${at + length + 1}, where your text has ${nameOf(wanted[length])}`;
}

function nameOf(character = "\n"): string {
  const code = character.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
  return NAMES[character] ?? (code < "0080" ? character : `${character} (U+${code})`);
}
