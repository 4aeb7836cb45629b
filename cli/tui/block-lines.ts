import { clip, oneLine, plural } from "#engine";
import { tailLines } from "../render/output-tail.js";
import { argumentsText, callLabel } from "../render/text.js";
import type { Block, CallBlock } from "./blocks.js";
import { diffLines, isDiff } from "./diff.js";
import { markdownLines } from "./markdown.js";
import { cut, hang, safe, safeLine, visibleWidth, wrap } from "./text.js";
import type { Theme } from "./theme.js";

/** How many lines a block shows while it is folded. */
const FOLDED = { prompt: 8, diff: 14, output: 3 };
/** Laying out more than this would stall the screen. */
const MAX_CHARS = { folded: 4000, open: 100_000 };

const MARKS = {
  running: ["cyan", "●"],
  waiting: ["yellow", "?"],
  unfinished: ["dim", "○"],
  done: ["green", "✓"],
  failed: ["red", "✗"],
} as const;

export const TODO_MARKS = {
  pending: ["dim", "○"],
  active: ["cyan", "▶"],
  done: ["green", "✓"],
  cancelled: ["dim", "✗"],
} as const;

export function blockLines(block: Block, width: number, theme: Theme): string[] {
  const { paint } = theme;
  switch (block.kind) {
    case "user": {
      const lines = wrap(paint("bold", safe(clip(block.text, MAX_CHARS[block.open ? "open" : "folded"]))), width - 2);
      const isLong = !block.open && lines.length > FOLDED.prompt + 1;
      const size = paint("dim", `… ${plural(block.text.length, "character")} in all`);
      const files = (block.files ?? []).map((name) => paint("dim", `+ ${safeLine(name, 200)}`));
      return hang(
        [...(isLong ? [...lines.slice(0, FOLDED.prompt), size] : lines), ...files],
        paint("cyan", "❯ "),
        "  ",
      );
    }
    case "narration":
      return hang(markdownLines(block.text, width - 2, theme), paint("dim", "┆ "));
    case "answer":
    case "markdown":
      return hang(markdownLines(block.text, width - 2, theme), "  ");
    case "note": {
      const tone = block.tone ?? "dim";
      const mark = tone === "red" || tone === "yellow" ? "! " : "· ";
      return wrap(paint(tone, safe(clip(block.text, MAX_CHARS.folded))), width, paint(tone, mark));
    }
    case "call":
      return hang(
        [callLine(block, width - 2, theme), ...hang(callBody(block, width - 4, theme), "  ")],
        paint("dim", "│ "),
      );
    case "custom":
      return block.draw(width, theme, block.open);
  }
}

/** A mark, the tool, what it acts on, and what came of it. */
function callLine({ part, state, result }: CallBlock, width: number, { paint }: Theme): string {
  const [name = "", ...subject] = safe(callLabel(part)).split(" ");
  const summary = safeLine(String(result?.details?.summary ?? ""), Math.max(8, Math.floor(width / 3)));
  const tail = summary && `  ${paint("dim", summary)}`;
  const [tone, mark] = MARKS[state];
  return cut([paint(tone, mark), paint("bold", name), ...subject].join(" "), width - visibleWidth(tail)) + tail;
}

function callBody({ part, result, note, open, tail }: CallBlock & Block, width: number, theme: Theme): string[] {
  const dim = (text: string): string => theme.paint("dim", text);
  const more = (count: number): string => dim(`… ${plural(count, "more line")}`);
  const noted = note ? wrap(dim(safe(`note: ${note}`)), width) : [];
  const outputLine = (line: string): string => cut(dim(line.slice(0, 4 * width)), width);
  const live = tailLines(tail, open).map((line) => outputLine(safe(line)));
  const diff = result?.details?.diff;
  if (typeof diff === "string" && isDiff(diff)) {
    const lines = diffLines(diff, width, theme);
    const hidden = lines.length - FOLDED.diff;
    return [...noted, ...(open || hidden <= 1 ? lines : [...lines.slice(0, FOLDED.diff), more(hidden)])];
  }

  const text = safe(clip(result?.text ?? "", MAX_CHARS.open)).replace(/^ERROR: /, "");
  if (open) {
    return [
      ...wrap(dim(safe(clip(argumentsText(part.args), MAX_CHARS.open))), width),
      ...noted,
      ...live,
      ...(text ? wrap(text.trimEnd(), width) : []),
    ];
  }
  if (result?.details && "exit_code" in result.details) {
    // A failure's first line is the verdict, which the summary gives. The end of a command's output says the most.
    const lines = text
      .split("\n")
      .slice(result.error ? 1 : 0)
      .filter((line) => line.trim());
    const hidden = lines.length - FOLDED.output;
    const shown = (hidden > 1 ? lines.slice(hidden) : lines).map(outputLine);
    return [...noted, ...(hidden > 1 ? [more(hidden)] : []), ...shown];
  }
  return result?.error ? [...noted, ...wrap(dim(oneLine(text, FOLDED.output * width)), width)] : [...noted, ...live];
}

/** Whether a blank line goes between two blocks. A turn's narration and calls have none. */
export function isSpaced(above: Block | undefined, block: Block): boolean {
  if (!above || (block.kind === "custom" && block.close)) return false;
  if (block.kind === "call") return above.kind !== "call" && above.kind !== "narration";
  return block.kind !== "note" || (above.kind !== "note" && above.kind !== "user");
}
