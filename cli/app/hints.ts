import { visibleWidth } from "../tui/text.js";
import type { Theme } from "../tui/theme.js";

const GAP = "  ";

/** Each hint is a key, a space and what it does. None is split between lines. */
export function hintLines(hints: readonly string[], width: number, { paint }: Theme): string[] {
  const lines: string[] = [];
  for (const hint of hints) {
    const painted = hint.replace(/ .*/, (meaning) => paint("dim", meaning));
    const joined = `${lines.at(-1)}${GAP}${painted}`;
    if (lines.length > 0 && visibleWidth(joined) <= width) lines[lines.length - 1] = joined;
    else lines.push(` ${painted}`);
  }
  return lines;
}
