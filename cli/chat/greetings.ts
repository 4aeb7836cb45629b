import { homedir } from "node:os";
import { isWithin } from "#engine";
import { blockLines, isSpaced } from "../tui/block-lines.js";
import type { Block } from "../tui/blocks.js";
import { cut, safe, wrap } from "../tui/text.js";
import type { Chat } from "./chat.js";

/** How much of the conversation is left in the terminal's scrollback. */
const MAX_BLOCKS_LEFT = 100;

export function welcome({ conversation }: Chat): Block {
  return {
    kind: "custom",
    text: "Outlast",
    draw(width, { paint }) {
      const { spec, problem } = conversation;
      const folders = (spec?.roots ?? [process.cwd()]).map(shortPath).join(", ");
      const advice = problem && inChatWords(problem);
      const offer = advice?.includes("/model ") ? advice : `${advice} /model NAME chooses one here.`;
      const tips = "Close this at any time, and the agent carries on. /help shows the keys.";
      return [
        "",
        ...wrap(`${paint("bold", "Outlast")} ${paint("dim", safe(folders))}`, width, paint("cyan", "◆ ")),
        ...wrap(paint("dim", tips), width, "  "),
        ...(problem ? ["", ...wrap(paint("yellow", safe(offer)), width, paint("yellow", "! "))] : []),
      ];
    },
  };
}

/** The client's advice names the flag that chooses a model, which in the chat is a command. */
export function inChatWords(message: string): string {
  return message.replace("with no key: --model ", "with no key: /model ");
}

export function shortModel(name: string): string {
  return name.replace(/^script\/.*\//, "script/");
}

export function shortPath(path: string): string {
  return isWithin(homedir(), path) ? `~${path.slice(homedir().length)}` : path;
}

/** The end of the conversation, and how to come back to it. */
export function farewell({ blocks, theme, conversation: { latest, options }, working }: Chat, width: number): string[] {
  const kept = blocks
    .all()
    .filter(({ run }) => run)
    .slice(-MAX_BLOCKS_LEFT);
  const lines = kept.flatMap((block, index) => [
    ...(isSpaced(kept[index - 1], block) ? [""] : []),
    ...blockLines(block, width - 1, theme).map((line) => cut(line, width)),
  ]);
  const ends = working.map(({ id, status }) => {
    const state = status === "waiting" ? "waits for an approval" : "carries on in the background";
    return `Run ${id} ${state}. To stop it: outlast stop ${id}`;
  });
  const { kernel } = options;
  if (kernel)
    ends.push(`Kernel ${kernel} keeps your variables until it has been idle for a day. exit() in it ends it.`);
  const flags = [latest && `--resume ${latest.id}`, kernel && `--attach ${kernel}`].filter(Boolean);
  if (flags.length > 0) ends.push(`To come back: outlast ${flags.join(" ")}`);
  return [...lines, ...(lines.length > 0 ? [""] : []), ...ends.map((line) => theme.paint("dim", line))];
}
