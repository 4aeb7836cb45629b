import { elapsedMs, isActive } from "#engine";
import type { Outlast, RunView, Update } from "../../lib/client/index.js";
import { screensOf } from "../kinds.js";
import { JournalSource } from "../pane/journal-source.js";
import { paneRows } from "../pane/rows.js";
import type { PaneSnapshot } from "../pane/snapshot.js";
import { figures, runLine } from "../render/run.js";
import { spinner } from "../render/screen.js";
import { Blocks } from "../tui/blocks.js";
import type { Input } from "../tui/polled.js";
import { fill, spread } from "../tui/text.js";
import type { Theme } from "../tui/theme.js";
import { TranscriptView } from "../tui/transcript-view.js";
import { Follower } from "./follower.js";

/** One run, as a transcript or a dashboard, above its status. A kind may extend it. The plain dashboard is the now pane. */
export class RunScreen {
  readonly blocks = new Blocks();
  readonly follower: Follower;
  readonly transcript: TranscriptView;
  readonly needsTree: boolean = false;
  /** Whether a run that has halted is opened at its start. */
  readonly isReplayed: boolean = true;
  /** Whether tool results are whole. */
  protected isFull = false;
  private readonly source: JournalSource;
  private now: PaneSnapshot | undefined;

  constructor(
    outlast: Outlast,
    protected readonly theme: Theme,
    run: RunView,
    public isDashboard: boolean,
  ) {
    this.follower = new Follower(outlast, run, this);
    this.transcript = new TranscriptView(this.blocks, theme);
    this.source = new JournalSource(outlast, run);
  }

  static async of(...args: ConstructorParameters<typeof RunScreen>): Promise<RunScreen> {
    const Own = (await screensOf(args[2]).appScreen?.()) ?? RunScreen;
    return new Own(...args);
  }

  fold(update: Update): void {
    const known = this.blocks.all().length;
    if (screensOf(update.run).callsModel) this.blocks.apply(update);
    else this.foldOwn(update);
    if (this.isFull) this.setOpenFrom(known);
  }

  hints(): string[] {
    return [
      `ctrl+t ${this.isDashboard ? "transcript" : "dashboard"}`,
      ...(this.isDashboard ? [] : [`ctrl+o ${this.isFull ? "shorten" : "expand"}`]),
    ];
  }

  async refresh(): Promise<void> {
    await this.follower.refresh();
    if (this.isDashboard) this.now = await this.readNow();
  }

  /** Exactly `height` lines. */
  render(width: number, height: number): string[] {
    const status = this.status(width);
    const room = Math.max(1, height - status.length);
    const body = this.isDashboard ? this.dashboard(width, room) : this.transcript.render(width, room);
    return [...fill(body, room), ...status];
  }

  dashboard(width: number, _height: number): string[] {
    const { theme, now } = this;
    return now ? paneRows(now, { width: width - 2, now: Date.now(), theme }).map(({ text }) => ` ${text}`) : [];
  }

  /** Returns whether it handled the input. */
  handle(input: Input): boolean {
    const { transcript } = this;
    if (input.kind === "click") {
      const index = this.isDashboard ? undefined : transcript.blockAt(input.row);
      if (index !== undefined && this.blocks.at(index)?.kind === "call") transcript.toggle(index);
    } else if (input.kind === "wheel") transcript.scroll(input.rows);
    else if (input.key === "pageUp" || input.key === "pageDown") transcript.page(input.key === "pageUp" ? -1 : 1);
    else if (input.key === "ctrl+t") this.isDashboard = !this.isDashboard;
    else if (input.key === "ctrl+o") {
      this.isFull = !this.isFull;
      this.setOpenFrom(0);
    } else return false;
    return true;
  }

  /** For a run that calls no model: its task and answer are not in any message. */
  protected foldOwn(update: Update): void {
    const { run, events } = update;
    if (events[0]?.type === "started") this.blocks.add({ kind: "user", text: run.title });
    this.blocks.apply(update);
    if (!isActive(run) && run.answer) this.blocks.add({ kind: "answer", text: run.answer });
  }

  protected async readNow(): Promise<PaneSnapshot | undefined> {
    return this.source.read();
  }

  /** What follows the spinner, and any lines beneath it. */
  protected working(_run: RunView, totals: string): string[] {
    return [`working · ${totals}`];
  }

  /** At the right of the status. */
  protected marks(): string[] {
    return this.isDashboard || this.transcript.isAtEnd ? [] : ["more: page down"];
  }

  private setOpenFrom(from: number): void {
    for (let index = from; index < this.blocks.all().length; index++) this.blocks.setOpen(index, this.isFull);
  }

  private status(width: number): string[] {
    const { paint } = this.theme;
    const { latest, isServed, isBusy } = this.follower;
    const marks = this.marks().join(" · ");
    const row = (text: string): string => spread(` ${text}`, marks && `${paint("yellow", marks)} `, width);
    if (!isServed) return [row(paint("yellow", "! The service is restarting. The run will carry on."))];
    if (latest.run.status !== "running") return [row(runLine(isBusy ? latest.run : this.follower.run, paint))];

    const { run, at } = latest;
    const totals = figures({ ...run, active_ms: Math.floor(elapsedMs(run, Date.now() - at) / 1000) * 1000 });
    const [doing, ...below] = run.id === this.follower.run.id ? this.working(run, totals) : [`working · ${totals}`];
    return [row(`${paint("cyan", spinner())} ${doing}`), ...below];
  }
}
