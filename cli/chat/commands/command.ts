import { oneLine } from "#engine";
import { OutlastError, type RunView, UsageError } from "../../../lib/client/index.js";
import type { Block } from "../../tui/blocks.js";
import { cut, pad, safe, visibleWidth, wrap } from "../../tui/text.js";
import type { Chat } from "../chat.js";

/** Text is printed as a note. */
export type CommandReply = Block | Block[] | string | undefined;

export interface SlashCommand {
  name: string;
  aliases?: readonly string[];
  /** Its arguments, such as `[on|off]`. */
  usage?: string;
  summary: string;
  /** What its last argument may be, of which `word` has been typed. */
  choices?(chat: Chat, word: string): readonly string[] | Promise<readonly string[]>;
  /** What it throws is printed. */
  run(chat: Chat, argument: string): CommandReply | Promise<CommandReply> | Promise<void>;
}

/** A line that starts with a path, such as /usr/bin, is no command. */
export function commandIn(line: string): { name: string; argument: string } | undefined {
  const [head, name] = /^\/([\w-]+)(?:\s+|$)/.exec(line) ?? [];
  return head && name ? { name: name.toLowerCase(), argument: line.slice(head.length).trim() } : undefined;
}

export function oneOf<Choice extends string>(choices: readonly Choice[], typed: string): Choice {
  const found = choices.find((choice) => choice === typed.toLowerCase());
  if (!found) throw new UsageError(`"${oneLine(typed, 40)}" is not one of ${choices.join(", ")}.`);
  return found;
}

export function latestTurn({ conversation: { latest } }: Chat): RunView {
  if (!latest) throw new OutlastError("This conversation has no turn yet.");
  return latest;
}

/** Names beside their descriptions, or on a narrow screen above them. */
export function definitions(rows: ReadonlyArray<readonly [name: string, text: string]>): Block {
  const cells = rows.map((row) => row.map((cell) => safe(cell).replaceAll("\n", " ")));
  const names = Math.max(0, ...cells.map(([name = ""]) => visibleWidth(name))) + 2;
  return {
    kind: "custom",
    close: true,
    text: cells.map((row) => row.join("  ")).join("\n"),
    draw: (width, { paint }) =>
      cells.flatMap(([name = "", text = ""]) =>
        names > width * 0.45
          ? [cut(`  ${paint("cyan", name)}`, width), ...wrap(text, width, "    ")]
          : wrap(text, width, `  ${pad(paint("cyan", name), names)}`),
      ),
  };
}
