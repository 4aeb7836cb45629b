import { elapsedMs, type RunView } from "#engine";
import { figures } from "./run.js";
import { CLEAR_LINE, FRAME_MS, NO_WRAP, WRAP } from "./screen.js";
import { isFancy, type Paint, paintFor } from "./text.js";

const UP = "\x1b[1A";

/** Prints into the scrollback and, on a terminal, keeps a status beneath the text while the run is running. */
export abstract class StatusScreen {
  protected readonly paint: Paint;
  protected latest: { run: RunView; at: number } | undefined;
  private readonly ticker: NodeJS.Timeout | undefined;
  private statusRows = 0;

  constructor(
    protected readonly out: NodeJS.WriteStream,
    hasStatus = true,
  ) {
    this.paint = paintFor(out);
    this.ticker = hasStatus && isFancy(out) ? setInterval(() => this.write(""), FRAME_MS).unref() : undefined;
  }

  close(): void {
    clearInterval(this.ticker);
    this.latest = undefined;
    this.write("");
  }

  protected abstract statusLines(totals: string): string[];

  /** Whether the status is drawn. */
  protected isLive({ status }: RunView): boolean {
    return status === "running";
  }

  /** Erases the old status and draws the text and the new one in one write, so that nothing flickers. */
  protected write(text: string, status = this.status()): void {
    const erase = Array(this.statusRows).fill(CLEAR_LINE).join(UP);
    this.statusRows = status.length;
    const whole = erase + text + (status.length > 0 ? NO_WRAP + status.join("\n") + WRAP : "");
    if (whole) this.out.write(whole);
  }

  private status(): string[] {
    if (!this.ticker || !this.latest || !this.isLive(this.latest.run)) return [];
    const { run, at } = this.latest;
    return this.statusLines(figures({ ...run, active_ms: elapsedMs(run, Date.now() - at) }));
  }
}
