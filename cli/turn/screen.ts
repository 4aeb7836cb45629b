import type { RunView, Update } from "../../lib/client/index.js";
import { textOf } from "../../lib/engine/messages.js";
import { oneLine, printable } from "../../lib/engine/text.js";
import { elapsedMs } from "../../lib/engine/view.js";
import { EventLines } from "../render/events.js";
import { figures } from "../render/run.js";
import { CLEAR_LINE, FRAME_MS, NO_WRAP, type Screen, type ScreenOptions, spinner, WRAP } from "../render/screen.js";
import { isFancy, paintFor } from "../render/style.js";

/** A transcript that grows as updates come, with streamed text and, on a terminal, a status line beneath it. */
export class TurnScreen implements Screen {
  private readonly lines: EventLines;
  private readonly ticker: NodeJS.Timeout | undefined;
  private latest: { run: RunView; at: number } | undefined;
  private draft: Update["draft"];
  private statusShown = false;
  shownReply: string | undefined;

  constructor(
    private readonly out: NodeJS.WriteStream,
    private readonly options: ScreenOptions = {},
  ) {
    this.lines = new EventLines(paintFor(out), options.full);
    this.ticker = isFancy(out) ? setInterval(() => this.drawStatus(), FRAME_MS).unref() : undefined;
  }

  show({ run, events, draft }: Update): void {
    for (const event of events) {
      const line = this.lines.of(event);
      if (event.at < (this.options.since ?? 0)) continue;
      if (event.type === "reply") this.showReply(textOf(event.parts), line, run);
      else if (event.type === "message" && this.options.skipTask && !this.latest) continue;
      else if (line) this.print(line);
    }
    if (draft) this.stream(draft);
    this.latest = { run, at: Date.now() };
    this.drawStatus();
  }

  print(line: string): void {
    this.dropDraft();
    this.write(`${line}\n`);
  }

  close(): void {
    clearInterval(this.ticker);
    this.dropDraft();
    this.write("");
  }

  private showReply(text: string, line: string | undefined, run: RunView): void {
    const { draft } = this;
    this.shownReply = text;
    if (draft && text.startsWith(draft.text)) {
      this.draft = undefined;
      this.write(`${printable(text.slice(draft.text.length)).trimEnd()}\n`);
    } else if (this.options.skipAnswer && text === run.answer) this.shownReply = undefined;
    else if (line) this.print(line);
  }

  private stream(draft: NonNullable<Update["draft"]>): void {
    if (draft.attempt !== this.draft?.attempt) this.dropDraft();
    // White space at the end waits for what follows it, so that a reply never ends in blank lines.
    const text = draft.text.trimEnd();
    this.write(printable(text.slice(this.draft?.text.length ?? 0)));
    this.draft = text ? { ...draft, text } : undefined;
  }

  /** Ends a partly streamed line. If that reply comes after all, it is printed whole. */
  private dropDraft(): void {
    if (this.draft) this.write(` ${paintFor(this.out)("dim", "[interrupted]")}\n`);
    this.draft = undefined;
  }

  private drawStatus(): void {
    if (!this.ticker || !this.latest) return;
    const { run, at } = this.latest;
    if (run.status !== "running" || this.draft) {
      this.write("");
      return;
    }
    const totals = figures({ ...run, active_ms: elapsedMs(run, Date.now() - at) });
    const doing = oneLine(this.lines.doing ?? "thinking", Math.max(12, this.out.columns - totals.length - 6));
    this.out.write(`${CLEAR_LINE}${NO_WRAP}${paintFor(this.out)("dim", `${spinner()} ${doing} · ${totals}`)}${WRAP}`);
    this.statusShown = true;
  }

  private write(text: string): void {
    if (this.statusShown || text) this.out.write((this.statusShown ? CLEAR_LINE : "") + text);
    this.statusShown = false;
  }
}
