import { stripVTControlCharacters } from "node:util";
import { type Paint, paintFor } from "../render/text.js";
import { cut, safe, visibleWidth, wrap } from "../tui/text.js";

const USUAL_WIDTH = 80;
const COMMAND = /`outlast [^`]*`/g;
const WORD = /\S*`outlast [^`]*`\S*|\S+/g;

export interface Layout {
  width: number;
  paint: Paint;
}

export function layoutOf(out: NodeJS.WriteStream): Layout {
  return { width: out.columns || USUAL_WIDTH, paint: paintFor(out) };
}

/** As `cut`, which resets the colours even of a line that has none. A file must not get those codes. */
export function cutLine(line: string, width: number): string {
  return line.includes("\x1b") ? cut(line, width) : stripVTControlCharacters(cut(line, width));
}

/**
 * Untrusted text, made printable and wrapped, with `first` before its first line and as wide a margin before the others.
 * A command is never broken, so that it can be copied.
 */
export function paragraphs(text: string, { width, paint }: Layout, first = ""): string[] {
  const margin = " ".repeat(visibleWidth(first));
  const room = width - margin.length;
  return safe(text)
    .split("\n")
    .flatMap((line) => (line.match(COMMAND) ? wrapAroundCommands(line, room) : wrapIndented(line, room)))
    .map((line, index) => (index === 0 ? first : margin) + line.replace(COMMAND, (command) => paint("cyan", command)))
    .map((line) => line.trimEnd());
}

function wrapIndented(line: string, width: number): string[] {
  const text = line.trimStart();
  return wrap(text, width, " ".repeat(Math.min(line.length - text.length, Math.max(0, width >> 1))));
}

function wrapAroundCommands(line: string, width: number): string[] {
  const lines: string[] = [];
  for (const word of (line.match(WORD) ?? []).flatMap((each) => (each.match(COMMAND) ? each : wrap(each, width)))) {
    const joined = `${lines.at(-1)} ${word}`;
    if (lines.length > 0 && visibleWidth(joined) <= width) lines[lines.length - 1] = joined;
    else lines.push(word);
  }
  return lines;
}

/** Names and values in two columns, without the rows whose value is empty. */
export function factLines(facts: readonly string[][], layout: Layout): string[] {
  const shown = facts.filter(([, value]) => value);
  const nameWidth = Math.max(...shown.map(([name = ""]) => name.length));
  return shown.flatMap(([name = "", value = ""]) => paragraphs(value, layout, `  ${name.padEnd(nameWidth)}  `));
}

export function joinBlocks(blocks: readonly string[][]): string {
  return blocks.flatMap((lines) => (lines.length > 0 ? lines.join("\n") : [])).join("\n\n");
}
