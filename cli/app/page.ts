import type { Outlast, RunView } from "../../lib/client/index.js";
import type { Tone } from "../render/style.js";
import type { Input, PolledScreen } from "../tui/polled.js";
import type { Theme } from "../tui/theme.js";
import type { Draft } from "./draft.js";

export const PAGES = ["Setup", "Fleet", "Keys", "Run", "Runs"] as const;

export type PageName = (typeof PAGES)[number];

/** What fills the screen between the page bar and the hints. A click's row counts from its top. */
export interface Panel {
  /** Each is a key, a space and what it does. */
  hints(): string[];
  render(width: number, height: number): string[];
  handle(input: Input): void | Promise<void>;
}

export interface Page extends Panel {
  /** Whether digits and letters are text, and not the app's keys. */
  readonly isTyping?: boolean;
  /** Called when the page is turned to, and then between frames. */
  refresh(isFirst: boolean): Promise<void>;
}

/** What a page may ask of the app. */
export interface Shell {
  readonly outlast: Outlast;
  readonly theme: Theme;
  readonly screen: PolledScreen;
  readonly draft: Draft;
  hasBanner: boolean;
  /** Shown until the next key. */
  say(text: string, tone?: Tone): void;
  go(name: PageName): Promise<void>;
  /** Puts a dialog over the page, or with none, takes it away. */
  cover(dialog?: Panel): void;
  /** Turns to the Run page: to replay a run, to ask about one, or with none, for a new question. */
  open(run?: RunView, purpose?: "replay" | "ask"): Promise<void>;
}
