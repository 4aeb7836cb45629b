import type { RunView, Update } from "../../lib/client/index.js";
import { canPrompt } from "../prompt.js";
import type { Pending } from "../render/approval.js";
import { type PromptState, type Screen, type ScreenOptions, spinner } from "../render/screen.js";
import { StatusScreen } from "../render/status-screen.js";
import { isFancy } from "../render/text.js";
import { cut, safe, safeLine, visibleWidth } from "../tui/text.js";
import { boardLines, nextSteps, redBaseText } from "./board.js";
import { joinBlocks, type Layout, layoutOf } from "./layout.js";
import { ProgressLines } from "./lines.js";
import { requestLines } from "./needs.js";
import { tally } from "./wording.js";

/** Of the board that is left in the scrollback. `show` has the rest. */
const LAST_ROWS = 30;
const LAST_NEEDS = 10;
const USUAL_HEIGHT = 24;
/** So that what was asked, or has just happened, stays in sight above the board. */
const SHARE_OF_HEIGHT = { usual: 0.75, asking: 0.4 };

/** A line for each thing that happens and, on a terminal, the board beneath them. It ends with what to do next. */
export class WorkScreen extends StatusScreen implements Screen {
  readonly drawPrompt: Screen["drawPrompt"];
  shownReply: string | undefined;
  private readonly lines: ProgressLines;
  private readonly hasBoard: boolean;
  private prompt: PromptState | undefined;
  private drawn: { run: RunView; size: string; lines: string[] } | undefined;

  constructor(
    out: NodeJS.WriteStream,
    private readonly options: ScreenOptions & { skipNextSteps?: boolean },
  ) {
    const hasBoard = isFancy(out) && !options.plain && !options.keepOutput;
    super(out, hasBoard);
    this.hasBoard = hasBoard;
    this.lines = new ProgressLines(this.paint, options.full);
    if (hasBoard && canPrompt())
      this.drawPrompt = (prompt) => {
        this.prompt = prompt;
        this.write("");
      };
  }

  show({ run, events }: Update): void {
    const { since = 0, full } = this.options;
    // A file gets whole lines, which can be searched.
    const layout = { width: this.out.columns || Infinity, paint: this.paint };
    const lines = events.flatMap((event) => {
      const line = this.lines.of(event, run, layout);
      if (!line || event.at < since) return [];
      const isShownElsewhere = (line.isRoutine && this.hasBoard && !full) || (line.asks && this.drawPrompt);
      return isShownElsewhere ? [] : `${line.text}\n`;
    });
    this.latest = { run, at: Date.now() };
    this.write(lines.join(""));
  }

  print(line: string): void {
    this.write(`${line}\n`);
  }

  pendingBlock(pending: Pending): string {
    return requestLines(pending, layoutOf(this.out)).join("\n");
  }

  override close(): void {
    const run = this.latest?.run;
    super.close();
    if (!run) return;
    const layout = layoutOf(this.out);
    const steps = this.options.skipNextSteps ? [] : nextSteps(run, layout, LAST_NEEDS);
    const text = joinBlocks([boardLines(run, layout, LAST_ROWS), ...steps]);
    if (text) this.write(`\n${text}\n\n`);
    this.shownReply = run.answer ?? undefined;
  }

  /** The board stays up while the run waits for a person. */
  protected override isLive(): boolean {
    return true;
  }

  protected statusLines(totals: string): string[] {
    const run = this.latest?.run;
    if (!run) return [];
    const layout = layoutOf(this.out);
    const { width, paint } = layout;
    const rows = this.out.rows || USUAL_HEIGHT;
    const warnings = [redBaseText(run), run.outage && `Waiting for the provider: ${run.outage.cause}`];
    const bottom = [
      ...warnings.flatMap((text) => (text ? paint("yellow", `! ${safeLine(text, width)}`) : [])),
      paint(
        "dim",
        `${run.status === "running" ? spinner() : "·"} ${[doingOf(run), totals].filter(Boolean).join(" · ")}`,
      ),
    ].map((line) => cut(line, width));
    const prompt = this.prompt ? promptLines(this.prompt, layout) : [];
    const height = Math.floor(rows * SHARE_OF_HEIGHT[this.prompt ? "asking" : "usual"]);
    const board = this.boardOf(run, layout, height - bottom.length - 1);
    // Rows that scroll off the top could never be erased.
    return ["", ...board, ...bottom, ...prompt].slice(-Math.max(1, rows - 1));
  }

  /** Most frames only turn the spinner. */
  private boardOf(run: RunView, layout: Layout, height: number): string[] {
    const size = `${layout.width}x${height}`;
    if (this.drawn?.run !== run || this.drawn.size !== size)
      this.drawn = { run, size, lines: boardLines(run, layout, height) };
    return this.drawn.lines;
  }
}

function doingOf(run: RunView): string {
  if (run.status === "waiting") return "waiting for you";
  const { tasks = [] } = run;
  if (tasks.length === 0 && run.base_passed !== null) return "planning";
  if (tasks.every((task) => !task.run)) return "checking the base";
  return tally({ ...run, tasks: tasks.filter(({ state }) => state !== "landed" && state !== "pending") });
}

/** The question, and the part of the typed line that holds the cursor, which is left there. */
function promptLines({ prompt, line, cursor }: PromptState, { width, paint }: Layout): string[] {
  const before = [...safe(line.slice(0, cursor))].slice(-width);
  while (before.length > 0 && visibleWidth(before.join("")) > width - 4) before.shift();
  const start = `> ${before.join("")}`;
  const typed = cut(start + (line ? safe(line.slice(cursor)) : paint("dim", "Ctrl-D leaves it for later")), width - 1);
  return [cut(safe(prompt).trimEnd(), width), `${typed}\x1b[${visibleWidth(start) + 1}G`];
}
