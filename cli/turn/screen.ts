import { oneLine, printable, textOf } from "#engine";
import type { CommandOutput, RunView, Update } from "../../lib/client/index.js";
import { EventLines } from "../render/events.js";
import { type OutputTail, tailLines, withOutput } from "../render/output-tail.js";
import { CLEAR_LINE, type Screen, type ScreenOptions, spinner } from "../render/screen.js";
import { StatusScreen } from "../render/status-screen.js";
import { isFancy } from "../render/text.js";

/** A transcript that grows as updates come, with streamed text and, on a terminal, a status line beneath it. */
export class TurnScreen extends StatusScreen implements Screen {
  private readonly lines: EventLines;
  private draft: Update["draft"];
  /** The command that printed last. */
  private printing: { name: string; tail?: OutputTail } | undefined;
  shownReply: string | undefined;

  constructor(
    out: NodeJS.WriteStream,
    private readonly options: ScreenOptions = {},
  ) {
    super(out);
    this.lines = new EventLines(this.paint, options.full);
  }

  show({ run, events, draft, output = [] }: Update): void {
    // A command's last lines come before its result, and its first after the reply that called it.
    for (const printed of output) if (printed.ended) this.showOutput(printed);
    for (const event of events) {
      const line = this.lines.of(event);
      if (event.at < (this.options.since ?? 0)) continue;
      if (event.type === "reply") this.showReply(textOf(event.parts), line, run);
      else if (event.type === "message" && this.options.skipTask && !this.latest) continue;
      else if (line) this.print(line);
    }
    for (const printed of output) if (!printed.ended) this.showOutput(printed);
    if (draft) this.stream(draft);
    this.latest = { run, at: Date.now() };
    this.write("");
  }

  print(line: string): void {
    this.dropDraft();
    this.write(`${line}\n`, []);
  }

  override close(): void {
    this.dropDraft();
    super.close();
  }

  private showOutput(output: CommandOutput): void {
    const { run, call, lines, ended } = output;
    const name = `${run} ${call}`;
    const earlier = this.printing?.name === name ? this.printing : undefined;
    if (isFancy(this.out) && !this.options.keepOutput)
      this.printing = { name, tail: withOutput(earlier?.tail, output) };
    else if (lines.length > 0) {
      // A gate is the only command that no reply has called.
      if (!earlier)
        this.print(
          `${this.paint("cyan", "●")} ${this.lines.labelOf(run, call) ?? (call.startsWith("set-up") ? "set-up" : "gate")}`,
        );
      this.print(lines.map((line) => this.outputLine(line)).join("\n"));
      this.printing = { name };
    }
    if (ended && this.printing?.name === name) this.printing = undefined;
  }

  private outputLine(line: string): string {
    return this.paint("dim", `  │ ${printable(line)}`.trimEnd());
  }

  private showReply(text: string, line: string | undefined, run: RunView): void {
    const { draft } = this;
    this.shownReply = text;
    if (draft && text.startsWith(draft.text)) {
      this.draft = undefined;
      this.write(`${printable(text.slice(draft.text.length)).trimEnd()}\n`, []);
    } else if (this.options.skipAnswer && text === run.answer) this.shownReply = undefined;
    else if (line) this.print(line);
  }

  private stream(draft: NonNullable<Update["draft"]>): void {
    if (draft.attempt !== this.draft?.attempt) this.dropDraft();
    // White space at the end waits for what follows it, so that a reply never ends in blank lines.
    const text = draft.text.trimEnd();
    this.write(printable(text.slice(this.draft?.text.length ?? 0)), []);
    this.draft = text ? { ...draft, text } : undefined;
  }

  /** Ends a partly streamed line. If that reply comes after all, it is printed whole. */
  private dropDraft(): void {
    if (this.draft) this.write(` ${this.paint("dim", "[interrupted]")}\n`, []);
    this.draft = undefined;
  }

  protected statusLines(totals: string): string[] {
    if (this.draft) return [];
    const doing = oneLine(this.lines.doing ?? "thinking", Math.max(12, this.out.columns - totals.length - 6));
    const tail = tailLines(this.printing?.tail).map((line) => CLEAR_LINE + this.outputLine(line));
    return [...tail, CLEAR_LINE + this.paint("dim", `${spinner()} ${doing} · ${totals}`)];
  }
}
