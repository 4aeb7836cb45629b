import type { Input } from "../tui/polled.js";
import type { App } from "./app.js";
import { List } from "./list.js";

export const PAGES = ["Inbox", "Runs", "Run", "Setup", "Fleet", "Keys"] as const;

export type PageName = (typeof PAGES)[number];

/** What fills the screen between the page bar and the hints. A click's row counts from its top. */
export interface AppView {
  /** Each is a key, a space and what it does. */
  hints(): string[];
  render(width: number, height: number): string[];
  handle(input: Input): void | Promise<void>;
}

export interface Page extends AppView {
  /** Whether digits and letters are text, and not the app's keys. */
  readonly isTyping?: boolean;
  /** Called when the page is turned to, and then between frames. */
  refresh(isFirst: boolean): Promise<void>;
}

/** A page that is one list with a cursor. */
export abstract class ListPage {
  protected readonly list: List;

  constructor(protected readonly app: App) {
    this.list = new List(app.theme);
  }
}
