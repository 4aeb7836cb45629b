import { safe, wrap } from "./text.js";
import type { Theme } from "./theme.js";

export function isDiff(text: string): boolean {
  return /^--- .*\n\+\+\+ .*\n@@ /.test(text);
}

/** One file's unified diff, with line numbers in place of its headers. Long lines wrap, so nothing is hidden. */
export function diffLines(diff: string, width: number, { paint }: Theme): string[] {
  const lines = safe(diff).replace(/\n$/, "").split("\n").slice(2);
  const rows: Array<{ number?: number; text: string }> = [];
  let [before, after] = [1, 1];
  for (const text of lines) {
    const hunk = /^@@ (?:-(\d+)\S* \+(\d+))?/.exec(text);
    if (hunk) {
      [before, after] = [Number(hunk[1] ?? 1), Number(hunk[2] ?? 1)];
      if (rows.length > 0) rows.push({ text: " ⋮" });
    } else if (text.startsWith("-")) rows.push({ number: before++, text });
    else if (text.startsWith("+")) rows.push({ number: after++, text });
    else if (text.startsWith(" ")) {
      before += 1;
      rows.push({ number: after++, text });
    } else {
      // Past a cut, the numbers are unknown until the next hunk.
      if (text.startsWith("[…")) before = after = Number.NaN;
      rows.push({ text: ` ${text}` });
    }
  }
  const digits = String(rows.reduce((most, { number }) => Math.max(most, number || 0), 0)).length;
  return rows.flatMap(({ number, text }) => {
    const mark = text.charAt(0);
    const tone = mark === "+" ? "green" : mark === "-" ? "red" : "dim";
    const margin = `${paint("dim", String(number || "").padStart(digits))} ${paint(tone, mark)} `;
    return wrap(paint(tone, text.slice(1)), width, margin);
  });
}
