import type { AutocompleteProvider } from "@earendil-works/pi-tui";
import { mentionedFiles } from "./attachments.js";
import type { Chat } from "./chat.js";

/** Where a line goes that is not a slash command. Setting `chat.mode` hands the editor to another. */
export interface InputMode {
  /** One cell wide. */
  prompt: string;
  placeholder(chat: Chat): string;
  submit(chat: Chat, text: string): Promise<void>;
  /** Takes Ctrl-C, if it returns true. */
  interrupt?(chat: Chat): boolean;
  /** Takes a key from the editor, if it returns true. */
  onKey?(chat: Chat, data: string): boolean;
  /** In place of the completion of paths. */
  completion?: AutocompleteProvider;
}

export const AGENT: InputMode = {
  prompt: "❯",
  placeholder({ conversation: { open, latest } }) {
    if (open) return open.status === "paused" ? "Paused. /continue, or say something" : "Type to steer this turn";
    return latest ? "" : "Describe a task, or type / for commands";
  },
  async submit({ conversation, attachments, service }, text) {
    const files = [...attachments.paths];
    await conversation.say(text, [...new Set([...files, ...mentionedFiles(text)])]);
    attachments.remove(files);
    service.check();
  },
};
