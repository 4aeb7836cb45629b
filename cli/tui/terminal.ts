import { constants } from "node:os";
import { CURSOR_MARKER, isKeyRelease, ProcessTerminal, TUI } from "@earendil-works/pi-tui";
import { messageOf } from "#engine";
import { NO_WRAP, WRAP } from "../render/screen.js";
import { cut, fill, safe, wrap } from "./text.js";

const ENTER = `\x1b[?1049h\x1b[H${NO_WRAP}`;
const LEAVE = `${WRAP}\x1b[?1049l`;
const MOUSE_ON = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF = "\x1b[?1006l\x1b[?1000l";
const PLAIN_KEYS = "\x1b[>4;0m";
const ERASE_SCROLLBACK = "\x1b[3J";
const ERASE_ROW = "\x1b[2K";
const WHEEL_ROWS = 3;
const SUSPEND_MS = 100;
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** `row` and `column` count from 0. The wheel's `rows` are negative upwards. */
export type Mouse = { kind: "click"; row: number; column: number } | { kind: "wheel"; rows: number };

export interface View {
  /** Lines past the edges are cut. */
  render(width: number, height: number): string[];
  /** One key or one whole paste, for pi-tui's `matchesKey` or its components. */
  onKey(data: string): void;
  onMouse(mouse: Mouse): void;
}

/**
 * pi-tui erases the scrollback at each full redraw, and that is the user's. It also rewrites every row between the
 * first and the last that changed, so two clocks would repaint all that is between them.
 */
class Tty extends ProcessTerminal {
  private rowsShown: string[] = [];
  /** For each row from the first that changed. */
  private isSame: boolean[] = [];
  private isCursorHidden = false;

  /** pi-tui asks at every frame, and an idle screen must write nothing. */
  override hideCursor(): void {
    if (!this.isCursorHidden) super.hideCursor();
    this.isCursorHidden = true;
  }

  override showCursor(): void {
    super.showCursor();
    this.isCursorHidden = false;
  }

  expect(frame: readonly string[]): void {
    const rows = frame.map((row) => row.replace(CURSOR_MARKER, ""));
    const isSame = rows.map((row, index) => row === this.rowsShown[index]);
    this.isSame = isSame.slice(isSame.indexOf(false));
    this.rowsShown = rows;
  }

  override write(data: string): void {
    const [before, ...rows] = data.replace(ERASE_SCROLLBACK, "").split(ERASE_ROW);
    const needed = rows.map((row, index) => (this.isSame[index] && row.endsWith("\r\n") ? "\r\n" : ERASE_ROW + row));
    super.write(before + needed.join(""));
  }
}

/** Draws a view on the alternate screen, writing only what changed. The terminal is given back however the process ends. */
export class FullScreen {
  private readonly tty = new Tty();
  readonly tui = new TUI(this.tty);
  hasMouse = false;
  private isOpen = false;
  private readonly onExit = (): void => this.close();
  private readonly onSignal = (signal: (typeof SIGNALS)[number]): never =>
    process.exit(128 + constants.signals[signal]);

  constructor(private readonly view: View) {
    this.tui.addChild({ render: (width) => this.frame(width), invalidate: () => {} });
    this.tui.addInputListener((data) => {
      this.dispatch(data);
      this.draw();
      return { consume: true };
    });
  }

  open(): void {
    if (this.isOpen) return;
    this.isOpen = true;
    process.on("exit", this.onExit);
    for (const signal of SIGNALS) process.on(signal, this.onSignal);
    process.stdout.write(ENTER + (this.hasMouse ? MOUSE_ON : ""));
    this.tui.start();
    this.tui.requestRender(true);
  }

  /** Asks for a frame. Consecutive requests are merged. */
  draw(): void {
    if (this.isOpen) this.tui.requestRender();
  }

  setMouse(on: boolean): void {
    this.hasMouse = on;
    if (this.isOpen) process.stdout.write(on ? MOUSE_ON : MOUSE_OFF);
  }

  /** It may be opened again, as after running an editor. */
  close(): void {
    if (!this.isOpen) return;
    this.isOpen = false;
    process.off("exit", this.onExit);
    for (const signal of SIGNALS) process.off(signal, this.onSignal);
    try {
      this.tui.stop();
      process.stdout.write(MOUSE_OFF + LEAVE);
      // pi-tui changes how keys are sent from a timer, which can fire after it has stopped.
      process.off("exit", plainKeys).on("exit", plainKeys);
    } catch {
      // The terminal has gone, so there is nothing to give back.
    }
  }

  /** Does what Ctrl-Z would outside raw mode. The timer runs once the process has been continued. */
  suspend(): void {
    this.close();
    process.kill(0, "SIGTSTP");
    setTimeout(() => this.open(), SUSPEND_MS);
  }

  private frame(width: number): string[] {
    const height = this.tui.terminal.rows;
    let lines: string[];
    try {
      lines = this.view.render(width, height);
    } catch (error) {
      lines = wrap(safe(`This frame could not be drawn: ${messageOf(error)}`), width);
    }
    const frame = fill(lines, height).map((line) => cut(line.replaceAll("\n", " "), width));
    this.tty.expect(frame);
    return frame;
  }

  private dispatch(data: string): void {
    const escaped = data.startsWith("\x1b") ? data.slice(1) : "";
    const [, button, column, row, edge] = /^\[<(\d+);(\d+);(\d+)([Mm])$/.exec(escaped) ?? [];
    const isSizeReport = /^\[6;\d+;\d+t$/.test(escaped);
    if (button) {
      const mouse = mouseOf(button, Number(row) - 1, Number(column) - 1);
      if (mouse && edge === "M") this.view.onMouse(mouse);
    } else if (!isKeyRelease(data) && !isSizeReport) this.view.onKey(data);
  }
}

/** `button` is as xterm numbers them: 0 is the left one, and 64 and 65 are the wheel. */
function mouseOf(button: string, row: number, column: number): Mouse | undefined {
  if (button === "0") return { kind: "click", row, column };
  if (button === "64") return { kind: "wheel", rows: -WHEEL_ROWS };
  return button === "65" ? { kind: "wheel", rows: WHEEL_ROWS } : undefined;
}

function plainKeys(): void {
  process.stdout.write(PLAIN_KEYS);
}
