import { Input, type KeyId, matchesKey } from "@earendil-works/pi-tui";
import { oneLine } from "#engine";
import { textOfBlock } from "../tui/blocks.js";
import type { Chat } from "./chat.js";
import { copy } from "./clipboard.js";

/** Moves through the transcript block by block, and searches, folds and copies. */
export class Browser {
  /** The search that is being typed. */
  searching: { input: Input; direction: 1 | -1 } | undefined;
  private last: { text: string; direction: 1 | -1 } | undefined;

  constructor(private readonly chat: Chat) {}

  get isOn(): boolean {
    return this.chat.transcript.selected !== undefined;
  }

  /** Returns whether it handled the key. An unknown key ends browsing and goes to the editor. */
  onKey(data: string): boolean {
    const { transcript } = this.chat;
    const is = (...keys: KeyId[]): boolean => keys.some((key) => matchesKey(data, key));
    if (this.searching && !is("ctrl+c")) this.searching.input.handleInput(data);
    else if (!this.isOn || is("ctrl+o", "pageUp", "pageDown")) return false;
    else if (is("up", "k")) transcript.step(-1);
    else if (is("down", "j")) transcript.step(1) || this.leave();
    else if (is("home", "g")) transcript.toStart();
    else if (is("enter", "space")) transcript.toggle(transcript.selected ?? 0);
    else if (is("/", "?", "shift+/", "shift+?")) this.search(is("/") ? 1 : -1);
    else if (is("n", "shift+n")) this.findAgain(is("n") ? 1 : -1);
    else if (is("y")) this.copySelected();
    else {
      this.leave();
      return is("escape", "q", "end", "shift+g", "ctrl+r");
    }
    return true;
  }

  private leave(): void {
    this.searching = undefined;
    this.chat.transcript.toEnd();
  }

  private search(direction: 1 | -1): void {
    const input = new Input();
    input.focused = true;
    input.onEscape = () => {
      this.searching = undefined;
    };
    input.onSubmit = (text) => {
      this.searching = undefined;
      if (text) this.last = { text, direction };
      this.findAgain(1);
    };
    this.searching = { input, direction };
  }

  private findAgain(turn: 1 | -1): void {
    if (!this.last) return;
    const { text, direction } = this.last;
    if (!this.chat.transcript.find(text, direction === turn ? 1 : -1))
      this.chat.hint = `Nothing holds "${oneLine(text, 30)}"`;
  }

  private copySelected(): void {
    const { chat } = this;
    const block = chat.blocks.at(chat.transcript.selected ?? 0);
    if (block)
      chat.attempt(async () => {
        chat.hint = await copy(textOfBlock(block));
      });
  }
}
