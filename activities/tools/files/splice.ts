import { ToolError } from "#engine";

/** Offsets are in the plain text. */
export interface Splice {
  from: number;
  to: number;
  text: string;
}

/** The text as a model reads and writes it: no byte order mark, and LF for every line ending. */
export function plainText(source: string): string {
  return source.replace(/^\ufeff/, "").replaceAll("\r\n", "\n");
}

/** `text`, with the line endings and byte order mark of `source`. */
export function inStyleOf(source: string | undefined, text: string): string {
  return source && !text.includes("\r")
    ? applySplices(source, [{ from: 0, to: plainText(source).length, text: plainText(text) }])
    : text;
}

/** Applies splices that were made against the plain text. Every byte that they do not change stays as it is. */
export function applySplices(source: string, splices: readonly Splice[]): string {
  const plain = plainText(source);
  const ordered = splices.toSorted((a, b) => a.from - b.from || a.to - b.to);
  if (ordered.some(({ from }, index) => from < (ordered[index - 1]?.to ?? 0)))
    throw new ToolError("Two of the edits overlap. Make them one edit.");

  let plainAt = 0;
  let sourceAt = source.startsWith("\ufeff") ? 1 : 0;
  const seek = (offset: number): number => {
    for (; plainAt < offset; plainAt++) sourceAt += source.startsWith("\r\n", sourceAt) ? 2 : 1;
    return sourceAt;
  };
  let result = "";
  let copied = 0;
  for (const { from, to, text } of ordered.map((splice) => trimUnchanged(plain, splice))) {
    const start = seek(from);
    result += source.slice(copied, start) + text.replaceAll("\n", endingAt(source, start));
    copied = seek(to);
  }
  return result + source.slice(copied);
}

/** Drops the unchanged text at both ends, whose line endings may differ from those of the lines that change. */
function trimUnchanged(plain: string, { from, to, text }: Splice): Splice {
  let head = 0;
  let tail = 0;
  const most = Math.min(to - from, text.length);
  while (head < most && plain[from + head] === text[head]) head++;
  while (head + tail < most && plain[to - 1 - tail] === text[text.length - 1 - tail]) tail++;
  return { from: from + head, to: to - tail, text: text.slice(head, text.length - tail) };
}

/** How the line at `offset` ends or, for a last line with no ending, the line before it. */
function endingAt(source: string, offset: number): string {
  const next = source.indexOf("\n", offset);
  return source[(next < 0 ? source.lastIndexOf("\n") : next) - 1] === "\r" ? "\r\n" : "\n";
}
