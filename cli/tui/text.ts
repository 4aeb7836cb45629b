import { truncateToWidth, visibleWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { oneLine, printable } from "#engine";

export { visibleWidth };

const MAX_READ_CHARS = 20_000;

/** Untrusted text, made to hold no control character but the newline, so that its width can be measured. */
export function safe(text: string): string {
  return printable(text.toWellFormed()).replaceAll("\t", "    ");
}

/** As `safe`, on one line of at most `limit` characters. It runs at every frame, so it reads only a long text's start. */
export function safeLine(text: string, limit: number): string {
  return safe(oneLine(text.slice(0, MAX_READ_CHARS), limit));
}

/** Whether text can go into the editor as it is. */
export function isSafeLine(text: string): boolean {
  return text === safe(text) && !text.includes("\n");
}

/** A painted line, cut to `width` cells. */
export function cut(line: string, width: number): string {
  return visibleWidth(line) <= width ? line : truncateToWidth(line, Math.max(0, width), "…");
}

/** A painted line of exactly `width` cells. */
export function pad(line: string, width: number): string {
  const fitted = cut(line, width);
  return fitted + " ".repeat(Math.max(0, width - visibleWidth(fitted)));
}

/** One line with `right` at its right edge. It is `left` that is cut. */
export function spread(left: string, right: string, width: number): string {
  return right ? cut(`${pad(left, width - visibleWidth(right) - 1)} ${right}`, width) : cut(left, width);
}

/** Wraps painted text. `first` begins its first line and `rest`, which is as wide, the others. */
export function wrap(text: string, width: number, first = "", rest = " ".repeat(visibleWidth(first))): string[] {
  return hang(wrapTextWithAnsi(text, Math.max(2, width - visibleWidth(first))), first, rest);
}

export function hang(lines: readonly string[], first: string, rest = first): string[] {
  return lines.map((line, index) => (index === 0 ? first : rest) + line);
}

/** Exactly `height` lines: the first of these, and then blank ones. */
export function fill(lines: readonly string[], height: number): string[] {
  return Array.from({ length: height }, (_, row) => lines[row] ?? "");
}

/** `least` wins where the two cross. */
export function clamp(value: number, least: number, most: number): number {
  return Math.max(least, Math.min(most, value));
}

/** Such as 950, 12.3k or 1.2M. */
export function brief(count: number): string {
  if (count < 1000) return String(count);
  const [value, unit] = count < 999_500 ? [count / 1000, "k"] : [count / 1e6, "M"];
  return `${Number(value.toPrecision(3))}${unit}`;
}
