import type { CommandOutput } from "../../lib/client/index.js";

const LINES = { folded: 6, open: 200 };
const MAX_LINE_LENGTH = 1000;

/** The end of a running command's output. */
export type OutputTail = Pick<CommandOutput, "lines" | "unfinished">;

export function withOutput(tail: OutputTail | undefined, { lines, unfinished }: CommandOutput): OutputTail {
  return { lines: [...(tail?.lines ?? []), ...lines.filter((line) => line.trim())].slice(-LINES.open), unfinished };
}

export function tailLines(tail: OutputTail | undefined, open = false): string[] {
  const lines = tail ? [...tail.lines, ...(tail.unfinished.trim() ? [tail.unfinished] : [])] : [];
  return lines.slice(-LINES[open ? "open" : "folded"]).map((line) => line.slice(0, MAX_LINE_LENGTH));
}
