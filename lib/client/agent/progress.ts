import { styleText } from "node:util";
import { formatDuration, oneLine, printable } from "#engine";

const FRAMES = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";
const FRAME_MS = 100;

/** The calls in progress. They share the terminal's last line, which shows the newest. */
const shown = new Set<ProgressLine>();
let ticker: NodeJS.Timeout | undefined;

/** A line on stderr that is animated while a call runs, and stays once it has ended. */
export class ProgressLine {
  private readonly began = Date.now();
  private isHeld = false;

  private constructor(
    private readonly method: string,
    public doing: string,
  ) {}

  /** Undefined where stderr is not a terminal. */
  static start(method: string, subject: string): ProgressLine | undefined {
    if (!process.stderr.isTTY || process.env.TERM === "dumb") return undefined;
    const progress = new ProgressLine(method, subject);
    shown.add(progress);
    if (!process.env.NO_COLOR) ticker ??= setInterval(() => [...shown].at(-1)?.draw(), FRAME_MS).unref();
    return progress;
  }

  /** While any call has an open question, nothing is drawn, so that the caller's prompt stays readable. */
  hold(isHeld: boolean): void {
    if (isHeld && !this.isHeld && ticker) process.stderr.write("\r\x1b[2K");
    this.isHeld = isHeld;
  }

  end(ok: boolean, outcome: string): void {
    const [first = ""] = outcome.trim().split("\n");
    const mark = ok ? paint("green", "✓") : paint("red", "✗");
    const line = `${mark} ${this.method} ${paint("dim", `· ${this.elapsed} · ${this.truncate(first)}`)}\n`;
    process.stderr.write(ticker ? `\r\x1b[2K${line}` : line);
    shown.delete(this);
    if (shown.size > 0) return;
    clearInterval(ticker);
    ticker = undefined;
  }

  private draw(): void {
    if ([...shown].some(({ isHeld }) => isHeld)) return;
    const frame = FRAMES.charAt(Math.floor(Date.now() / FRAME_MS) % FRAMES.length);
    const others = shown.size > 1 ? ` +${shown.size - 1}` : "";
    const line = `${paint("cyan", frame)} ${this.method}${others} ${paint("dim", `· ${this.truncate(this.doing)} · ${this.elapsed}`)}`;
    // With wrapping off, wide characters cannot spill into a row that would never be cleared.
    process.stderr.write(`\r\x1b[2K\x1b[?7l${line}\x1b[?7h`);
  }

  private get elapsed(): string {
    return formatDuration(Date.now() - this.began);
  }

  private truncate(text: string): string {
    return oneLine(printable(text.slice(0, 1000)), Math.max(12, process.stderr.columns - this.method.length - 20));
  }
}

function paint(tone: "green" | "red" | "cyan" | "dim", text: string): string {
  return process.env.NO_COLOR ? text : styleText(tone, text, { validateStream: false });
}
