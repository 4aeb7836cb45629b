import { OutlastError, UsageError } from "../../../lib/client/index.js";
import { leftLines } from "../../render/undone.js";
import { textOfBlock } from "../../tui/blocks.js";
import { patchBlocks } from "../../tui/patch.js";
import { copy, pasteImage } from "../clipboard.js";
import { matchEntries } from "../completion.js";
import { latestTurn, oneOf, type SlashCommand } from "./command.js";

/** The turns that have been undone from here, which the next `/undo` skips. */
const undone = new Set<string>();

export const FILE_COMMANDS: readonly SlashCommand[] = [
  {
    name: "diff",
    usage: "[turn]",
    summary: "Show what the conversation, or its last turn, changed",
    choices: () => ["turn"],
    async run({ outlast, conversation: { latest } }, argument) {
      const isTurn = Boolean(argument && oneOf(["turn"], argument));
      const diff = latest && (await outlast.changes.diff(latest.id, { conversation: !isTurn, stat: true }));
      if (diff?.files.length) return patchBlocks(diff);
      return isTurn ? "The last turn changed no files." : "The agent has left no changes. !git diff shows your own.";
    },
  },
  {
    name: "undo",
    usage: "[--partial]",
    summary: "Undo the last turn's changes to files",
    async run(chat, argument) {
      const partial = Boolean(argument && oneOf(["--partial"], argument));
      if (chat.conversation.open) throw new OutlastError("A turn is at work. Stop it with esc, and then undo.");
      for (const turn of chat.conversation.turns.filter(({ id }) => !undone.has(id)).reverse()) {
        const result = await chat.outlast.changes.undo(turn.id, { partial });
        const left = leftLines(result);
        if (result.restored.length + left.length + turn.files_changed.length === 0) continue;
        undone.add(turn.id);
        await chat.conversation.refresh();
        if (left.length > 0) return left.join("\n");
        return result.restored.length > 0 ? undefined : `The files are already as they were before "${turn.title}".`;
      }
      return "There is nothing to undo.";
    },
  },
  {
    name: "redo",
    usage: "[--partial]",
    summary: "Take back the last undo",
    async run(chat, argument) {
      const partial = Boolean(argument && oneOf(["--partial"], argument));
      if (chat.conversation.open) throw new OutlastError("A turn is at work. Stop it with esc, and then redo.");
      // An undo from elsewhere went from the newest turn, so the oldest comes back first.
      const turns = chat.conversation.turns.map(({ id }) => id);
      for (const id of new Set([...[...undone].reverse().filter((other) => turns.includes(other)), ...turns])) {
        const result = await chat.outlast.changes.redo(id, { partial });
        if (result.restored.length + result.skipped.length === 0) continue;
        undone.delete(id);
        await chat.conversation.refresh();
        return leftLines(result).join("\n") || undefined;
      }
      return "There is nothing to redo.";
    },
  },
  {
    name: "attach",
    usage: "PATH",
    summary: "Send a file with the next message",
    choices: (_, word) => matchEntries(word),
    run({ attachments }, path) {
      if (!path) throw new UsageError("Name a file, as in /attach notes.md.");
      attachments.add(path);
      return undefined;
    },
  },
  {
    name: "detach",
    usage: "[N]",
    summary: "Take back one attachment, or all",
    run({ attachments }, argument) {
      const path = attachments.paths[Number(argument) - 1];
      if (attachments.paths.length === 0) return "Nothing is attached.";
      if (argument && !path) throw new UsageError(`Give a number from 1 to ${attachments.paths.length}.`);
      attachments.remove(path ? [path] : attachments.paths);
      return undefined;
    },
  },
  {
    name: "paste",
    summary: "Attach the image on the clipboard",
    async run({ attachments }) {
      attachments.add(await pasteImage());
    },
  },
  {
    name: "copy",
    usage: "[turn]",
    summary: "Copy the last answer, or the whole turn",
    choices: () => ["turn"],
    async run(chat, argument) {
      const all = chat.blocks.all();
      const { id } = latestTurn(chat);
      const blocks =
        argument && oneOf(["turn"], argument)
          ? all.filter(({ run }) => run === id)
          : all.filter(({ kind }) => kind === "answer").slice(-1);
      return blocks.length > 0 ? `${await copy(blocks.map(textOfBlock).join("\n\n"))}.` : "There is no answer yet.";
    },
  },
];
