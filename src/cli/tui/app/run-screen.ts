import type { Outlast, RunView } from "../../../client/index.js";
import { activity } from "../../render/fleet-screen.js";
import { progressLine } from "../../render/progress-line.js";
import { figures, runLine } from "../../render/run.js";
import { spinner } from "../../render/screen.js";
import { FleetTranscript, type Showing } from "../fleet-transcript.js";
import { board } from "../pane/board.js";
import type { Snapshot } from "../pane/snapshot.js";
import { JournalSource } from "../pane/source.js";
import type { Input } from "../polled.js";
import { safe, spread } from "../text.js";
import type { Theme } from "../theme.js";
import { TranscriptView } from "../transcript-view.js";
import { dashboard } from "./dashboard.js";
import { Watch } from "./watch.js";

/** One run, as a transcript or a dashboard, above its status. The dashboard of all but a fleet is the now pane. */
export class RunScreen {
  readonly watch: Watch;
  readonly transcript: TranscriptView;
  private readonly showing: Showing = { full: false, agent: undefined };
  /** The dashboard's is narrower and never shows whole results, so it is laid out apart. */
  private readonly activity: FleetTranscript;
  private readonly source: JournalSource;
  private now: Snapshot | undefined;

  constructor(
    outlast: Outlast,
    private readonly theme: Theme,
    run: RunView,
    public isDashboard: boolean,
  ) {
    this.watch = new Watch(outlast, run);
    const { blocks, events } = this.watch;
    this.transcript = new TranscriptView(blocks, theme);
    this.activity = new FleetTranscript(events);
    this.source = new JournalSource(outlast, run);
    const whole = new FleetTranscript(events);
    if (this.isFleet)
      blocks.add({ kind: "custom", text: "", draw: (width) => whole.lines(width, this.showing, theme) });
    this.watch.onUpdate = (known) => this.redraw(this.showing.full ? known : Infinity);
  }

  private get isFleet(): boolean {
    return this.watch.run.kind === "fleet";
  }

  hints(): string[] {
    return [
      `ctrl+t ${this.isDashboard ? "transcript" : "dashboard"}`,
      ...(this.isDashboard ? [] : [`ctrl+o ${this.showing.full ? "shorten" : "expand"}`]),
      ...(this.isFleet ? ["ctrl+g follow"] : []),
    ];
  }

  async refresh(): Promise<void> {
    await this.watch.refresh();
    if (this.isDashboard && !this.isFleet) this.now = await this.source.read();
  }

  /** Exactly `height` lines. */
  render(width: number, height: number): string[] {
    const status = this.status(width);
    const room = Math.max(1, height - status.length);
    const body = this.isDashboard ? this.dashboard(width, room) : this.transcript.render(width, room);
    return [...Array.from({ length: room }, (_, row) => body[row] ?? ""), ...status];
  }

  dashboard(width: number, height: number): string[] {
    const { theme, now } = this;
    const { log, events } = this.watch;
    const { agent } = this.showing;
    if (!this.isFleet)
      return now ? board(now, { width: width - 2, now: Date.now(), theme }).map(({ text }) => ` ${text}`) : [];
    const activity = (room: number): string[] => this.activity.lines(room, { full: false, agent }, theme);
    return dashboard({ log, events, agent, activity }, width, height, theme);
  }

  /** Whether the input was its own. */
  handle(input: Input): boolean {
    const { showing, transcript } = this;
    if (input.kind === "click") {
      const index = this.isDashboard ? undefined : transcript.blockAt(input.row);
      if (index !== undefined && this.watch.blocks.at(index)?.kind === "call") transcript.toggle(index);
    } else if (input.kind === "wheel") transcript.scroll(input.rows);
    else if (input.key === "pageUp" || input.key === "pageDown") transcript.page(input.key === "pageUp" ? -1 : 1);
    else if (input.key === "ctrl+t") this.isDashboard = !this.isDashboard;
    else if (input.key === "ctrl+o") {
      showing.full = !showing.full;
      this.redraw(0);
    } else if (input.key === "ctrl+g") {
      const ids = [...this.watch.log.agents.keys()];
      showing.agent = ids[ids.indexOf(showing.agent ?? "") + 1];
      this.redraw(Infinity);
    } else return false;
    return true;
  }

  /** Opening a block replaces it, which is how the transcript learns that a fleet's one block has grown. */
  private redraw(from: number): void {
    const { blocks } = this.watch;
    if (this.isFleet) blocks.setOpen(0, this.showing.full);
    for (let index = from; index < blocks.all().length; index++) blocks.setOpen(index, this.showing.full);
  }

  private status(width: number): string[] {
    const { paint } = this.theme;
    const { latest, log, isServed, isAtWork } = this.watch;
    const { agent } = this.showing;
    const marks = [agent && `following ${agent}`, !this.isDashboard && !this.transcript.isAtEnd && "more: page down"];
    const right = paint("yellow", marks.filter(Boolean).join(" · "));
    const row = (text: string): string => spread(` ${text}`, marks.some(Boolean) ? `${right} ` : "", width);
    if (!isServed) return [row(paint("yellow", "! The service is restarting. The run will carry on."))];
    if (latest.run.status !== "running") return [row(runLine(isAtWork ? latest.run : this.watch.run, paint))];

    const { run, at } = latest;
    const totals = figures({ ...run, active_ms: Math.floor((run.active_ms + Date.now() - at) / 1000) * 1000 });
    if (run.kind === "sweep") return [row(`${paint("cyan", spinner())} ${progressLine(run)}`)];
    const { number, phase } = log.round;
    const doing = run.kind !== "fleet" ? "working" : number > 0 ? safe(`round ${number} ${phase}`) : "starting";
    const agents = run.kind === "fleet" && !this.isDashboard && safe(activity([...log.agents.values()]));
    return [row(`${paint("cyan", spinner())} ${doing} · ${totals}`), ...(agents ? [paint("dim", `   ${agents}`)] : [])];
  }
}
