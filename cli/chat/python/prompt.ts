import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type AutocompleteProvider, matchesKey } from "@earendil-works/pi-tui";
import { clip, withTimeout } from "#engine";
import type { CellOutput, Kernel } from "../../../lib/client/index.js";
import type { Block } from "../../tui/blocks.js";
import { hang, isSafeLine, safe, wrap } from "../../tui/text.js";
import type { Chat, InputMode } from "../chat.js";
import { INDENT, indentAfter, isUnfinished } from "./lines.js";

const COMPLETION_TIMEOUT_MS = 3000;
const MAX_COMPLETIONS = 100;

/** The chat's editor as a Python prompt on one kernel. */
export class PythonPrompt implements InputMode {
  readonly prompt = PROMPT;
  readonly completion: AutocompleteProvider;
  /** Called before each cell is sent. */
  onCell: (() => void) | undefined;
  private running = 0;

  constructor(readonly kernel: Kernel) {
    this.completion = completionBy(kernel);
  }

  placeholder(): string {
    return this.running > 0 ? "Running. ctrl+c interrupts" : `Python in ${this.kernel.info.name}. /agent for the agent`;
  }

  /** Returns at once, so that the agent can be spoken to while a cell runs. */
  async submit(chat: Chat, code: string): Promise<void> {
    let cell: PromptCell = { code, output: "", state: "running" };
    const replace = chat.blocks.addChanging(cellBlock(cell));
    const change = (changes: Partial<PromptCell>): void => {
      cell = { ...cell, ...changes };
      replace(cellBlock(cell));
      chat.screen.draw();
    };
    const onOutput = (output: CellOutput): void => change({ output: appendOutput(cell.output, textOf(output)) });
    chat.changed();
    this.onCell?.();
    this.running++;
    // It fails only when the connection ends, which is reported once for all cells.
    void this.kernel
      .execute(code, { onOutput })
      .catch(() => false)
      .then((ok) => {
        this.running--;
        change({ state: ok ? "done" : "failed" });
      });
  }

  interrupt(): boolean {
    if (this.running > 0) this.kernel.interrupt();
    return this.running > 0;
  }

  onKey({ composer }: Chat, data: string): boolean {
    const { text, beforeCursor: line } = composer;
    if (text.startsWith("/") || composer.isCompleting) return false;
    const isMargin = /^ *$/.test(line);
    if (matchesKey(data, "enter") && isUnfinished(text)) composer.insert(`\n${indentAfter(line)}`);
    else if (matchesKey(data, "tab") && isMargin) composer.insert(INDENT);
    else if (matchesKey(data, "backspace") && isMargin && line.endsWith(INDENT))
      for (const _ of INDENT) composer.onKey(data);
    else return false;
    return true;
  }
}

/** A terminal cannot show a plot, so it gets the path of one. */
function textOf({ text, png }: CellOutput): string {
  if (!png) return text;
  const path = join(mkdtempSync(join(tmpdir(), "outlast-plot-")), "plot.png");
  writeFileSync(path, png, "base64");
  return `${text.trimEnd()} ${path}\n`;
}

function completionBy(kernel: Kernel): AutocompleteProvider {
  return {
    async getSuggestions(lines, row, column, { signal, force }) {
      const line = lines[row]?.slice(0, column) ?? "";
      if (!force || /[\s)\]]$/.test(line)) return null;
      const code = [...lines.slice(0, row), line].join("\n");
      const either = withTimeout(signal, COMPLETION_TIMEOUT_MS);
      const { from = 0, matches = [] } = (await kernel.complete(code, either).catch(() => undefined)) ?? {};
      const items = matches.filter(isSafeLine).slice(0, MAX_COMPLETIONS);
      // The space keeps the editor from taking a path for a slash command, and sending the line.
      return { items: items.map((value) => ({ value, label: value })), prefix: ` ${code.slice(from)}` };
    },
    applyCompletion(lines, row, column, { value }, prefix) {
      const line = lines[row] ?? "";
      const head = line.slice(0, Math.max(0, column - prefix.length + 1)) + value;
      return { lines: lines.with(row, head + line.slice(column)), cursorLine: row, cursorCol: head.length };
    },
  };
}

const PROMPT = "»";
const MAX_CHARS = 20_000;

export interface PromptCell {
  code: string;
  output: string;
  state: "running" | "done" | "failed";
}

/** A carriage return starts its line again, as progress bars expect. A flood loses its middle. */
function appendOutput(output: string, text: string): string {
  const lines = (output + text).replaceAll("\r\n", "\n").split("\n");
  const shown = lines.map((line) => line.slice(line.lastIndexOf("\r", line.length - 2) + 1));
  return clip(shown.join("\n"), MAX_CHARS);
}

function cellBlock({ code, output, state }: PromptCell): Block {
  return {
    kind: "custom",
    text: `${code}\n${output}`.trimEnd(),
    draw(width, theme) {
      const { paint } = theme;
      const source = theme.highlight(safe(clip(code, MAX_CHARS)), "python");
      const printed = safe(output.replaceAll("\r", "")).trimEnd();
      const mark = paint(state === "failed" ? "red" : "green", `${PROMPT} `);
      return [
        ...hang(
          source.flatMap((line) => wrap(line, width - 2)),
          mark,
          "  ",
        ),
        ...(printed ? wrap(printed, width, "  ") : []),
        ...(state === "running" ? [paint("dim", "  …")] : []),
      ];
    },
  };
}
