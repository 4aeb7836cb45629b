// What the screens that follow a run have in common. Each prints into the scrollback, unlike those in tui/.
import type { Update } from "../../lib/client/index.js";
import type { Pending } from "./approval.js";

const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
export const FRAME_MS = 100;
export const CLEAR_LINE = "\r\x1b[2K";
// With wrapping off, a line of wide characters cannot spill into a second row that would never be cleared.
export const NO_WRAP = "\x1b[?7l";
export const WRAP = "\x1b[?7h";

export interface ScreenOptions {
  /** Tool results whole and, of a sweep, each fleet's transcript. */
  full?: boolean;
  /** One line for each of a fleet's events, or for each of a sweep's runs. */
  plain?: boolean;
  /** Leaves out the task, which the user has only just typed. */
  skipTask?: boolean;
  /** Leaves out a final answer that has not already been streamed, because the command prints it as its result. */
  skipAnswer?: boolean;
  /** Commands' live output goes into the scrollback on a terminal too, and not only its last lines into the status. */
  keepOutput?: boolean;
  /** Earlier events are read, for the calls that they leave open, but not shown. */
  since?: number;
}

export interface PromptState {
  prompt: string;
  /** What has been typed. */
  line: string;
  cursor: number;
}

export interface Screen {
  /** The text of the last reply, if it is on the screen. */
  readonly shownReply?: string;
  /** What goes above a prompt. A screen that has this also prints, by itself, what cannot be asked. */
  pendingBlock?(pending: Pending): string;
  /** Set if it draws the prompt itself, and so carries on while a person types. Undefined takes the prompt away. */
  readonly drawPrompt?: (prompt: PromptState | undefined) => void;
  show(update: Update): void;
  print(line: string): void;
  close(): void;
}

export function spinner(): string {
  return SPINNER.charAt(Math.floor(Date.now() / FRAME_MS) % SPINNER.length);
}
