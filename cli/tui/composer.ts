import { type AutocompleteProvider, CURSOR_MARKER, Editor, matchesKey, type TUI } from "@earendil-works/pi-tui";
import { printable } from "#engine";
import { cut } from "./text.js";
import type { Theme } from "./theme.js";

const [PASTE_START, PASTE_END] = ["\x1b[200~", "\x1b[201~"];
const ESCAPE = "\x1b";
/** The editor would turn a pasted tab into spaces, so it holds this in its place. */
const TAB = "␉";

/** What a screen adds to the editor. One that gives no `onEnter` takes that key itself. */
interface ComposerHooks {
  completion?: AutocompleteProvider & { isWhole(line: string): boolean };
  onEnter?(text: string): void;
  /** What goes in for a paste, after what has been typed. */
  onPaste?(text: string, typed: string): string;
}

/** The editor, with a prompt, a placeholder and a history. A long paste shows as one marker. */
export class Composer {
  private readonly editor: Editor;
  private history: string[] = [];
  /** How far back in the history the editor is, and what it held before. */
  private recalled: { back: number; own: string } | undefined;
  private hasChosen = false;

  constructor(
    tui: TUI,
    private readonly theme: Theme,
    private readonly hooks: ComposerHooks = {},
  ) {
    const [dim, accent] = [(text: string) => theme.paint("dim", text), (text: string) => theme.paint("cyan", text)];
    const selectList = {
      selectedPrefix: accent,
      selectedText: accent,
      description: dim,
      scrollInfo: dim,
      noMatch: dim,
    };
    this.editor = new Editor(tui, { borderColor: dim, selectList }, { paddingX: 3, autocompleteMaxVisible: 7 });
    this.editor.focused = true;
    if (hooks.completion) this.editor.setAutocompleteProvider(hooks.completion);
    this.editor.onSubmit = (text) => hooks.onEnter?.(text.replaceAll(TAB, "\t"));
  }

  get text(): string {
    return this.editor.getExpandedText().replaceAll(TAB, "\t");
  }

  get isEmpty(): boolean {
    return this.editor.getText() === "";
  }

  /** The text of the cursor's line, up to the cursor. */
  get beforeCursor(): string {
    const { line, col } = this.editor.getCursor();
    return this.editor.getLines()[line]?.slice(0, col) ?? "";
  }

  get isCompleting(): boolean {
    return this.editor.isShowingAutocomplete();
  }

  /** Whether up and down have no other line to move to, or the text is one that they recalled. */
  get canRecall(): boolean {
    return this.editor.getLines().length === 1 || this.history.at(-(this.recalled?.back ?? Infinity)) === this.text;
  }

  onKey(data: string): void {
    if (data.startsWith(PASTE_START)) {
      const text = data.slice(PASTE_START.length, -PASTE_END.length);
      this.paste(this.hooks.onPaste?.(text, this.editor.getText()) ?? text);
      return;
    }
    // Enter sends what is already whole, unless the user has picked something else from the list.
    if (this.isCompleting && matchesKey(data, "enter") && !this.hasChosen && this.hooks.completion?.isWhole(this.text))
      this.editor.handleInput(ESCAPE);
    this.hasChosen = matchesKey(data, "up") || matchesKey(data, "down");
    this.editor.handleInput(data);
  }

  insert(text: string): void {
    this.editor.insertTextAtCursor(text);
  }

  set(text: string): void {
    this.editor.setText("");
    if (text) this.paste(text);
  }

  /** For a line that could not be sent. What has been typed since stays, and the line is in the history. */
  restore(text: string): void {
    if (this.isEmpty) this.set(text);
  }

  remember(text: string): void {
    this.recalled = undefined;
    if (this.history.at(-1) !== text) this.history.push(text);
  }

  rememberEarlier(texts: readonly string[]): void {
    this.history = [...texts, ...this.history].filter((text, index, all) => text !== all[index + 1]);
  }

  /** Back, if `way` is -1. */
  recall(direction: 1 | -1): void {
    const { back, own } = this.recalled ?? { back: 0, own: this.text };
    const next = back - direction;
    if (next < 0 || next > this.history.length) return;
    this.recalled = next > 0 ? { back: next, own } : undefined;
    this.set(next > 0 ? (this.history.at(-next) ?? "") : own);
  }

  render(width: number, prompt: string, placeholder: string): string[] {
    const { paint } = this.theme;
    const [top = "", first = "", ...rest] = this.editor.render(Math.max(8, width));
    const empty = `${CURSOR_MARKER}${paint("inverse", placeholder.charAt(0) || " ")}${paint("dim", cut(placeholder.slice(1), width - 5))}`;
    return [top, ` ${prompt} ${this.isEmpty ? empty : first.slice(3)}`, ...rest];
  }

  private paste(text: string): void {
    const clean = printable(text.replace(/\r\n?/g, "\n")).replaceAll("\t", TAB);
    this.editor.handleInput(PASTE_START + clean + PASTE_END);
  }
}
