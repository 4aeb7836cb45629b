import type { Outlast, RunView } from "../../lib/client/index.js";
import { elapsedMs } from "../../lib/engine/view.js";
import { dashboard } from "../fleet/dashboard.js";
import { activity } from "../fleet/screen.js";
import { FleetTranscript, type Showing } from "../fleet/transcript.js";
import { JournalSource } from "../pane/journal-source.js";
import { paneRows } from "../pane/rows.js";
import type { Snapshot } from "../pane/snapshot.js";
import { progressLine } from "../render/progress-line.js";
import { figures, runLine } from "../render/run.js";
import { spinner } from "../render/screen.js";
import type { Block } from "../tui/blocks.js";
import type { Input } from "../tui/polled.js";
import { fill, safe, spread } from "../tui/text.js";
import type { Theme } from "../tui/theme.js";
import { TranscriptView } from "../tui/transcript-view.js";
import { Follower } from "./follower.js";

/** One run, as a transcript or a dashboard, above its status. The dashboard of all but a fleet is the now pane. */
export class RunScreen {
  readonly follower: Follower;
  readonly transcript: TranscriptView;
  private readonly showing: Showing = { full: false, agent: undefined };
  /** The dashboard's own transcript, which is narrower and never shows whole results. */
  private readonly activity: FleetTranscript;
  private readonly source: JournalSource;
  /** A fleet's whole transcript is one block, whose lines are cached until it is replaced. */
  private readonly redrawFleet: () => void;
  private now: Snapshot | undefined;

  constructor(
    outlast: Outlast,
    private readonly theme: Theme,
    run: RunView,
    public isDashboard: boolean,
  ) {
    this.follower = new Follower(outlast, run);
    const { blocks, events } = this.follower;
    this.transcript = new TranscriptView(blocks, theme);
    this.activity = new FleetTranscript(events);
    this.source = new JournalSource(outlast, run);
    const whole = new FleetTranscript(events);
    const block: Block = { kind: "custom", text: "", draw: (width) => whole.lines(width, this.showing, theme) };
    const replace = this.isFleet ? blocks.addChanging(block) : undefined;
    this.redrawFleet = () => replace?.({ ...block });
    this.follower.onUpdate = (known) => {
      this.redrawFleet();
      if (this.showing.full) this.setOpenFrom(known);
    };
  }

  private get isFleet(): boolean {
    return this.follower.run.kind === "fleet";
  }

  hints(): string[] {
    return [
      `ctrl+t ${this.isDashboard ? "transcript" : "dashboard"}`,
      ...(this.isDashboard ? [] : [`ctrl+o ${this.showing.full ? "shorten" : "expand"}`]),
      ...(this.isFleet ? ["ctrl+g follow"] : []),
    ];
  }

  async refresh(): Promise<void> {
    await this.follower.refresh();
    if (!this.isDashboard || this.isFleet) return;
    const now = await this.source.read();
    // A sweep has more fleets than the screen has rows, and the newest are those at work.
    this.now = this.follower.run.kind === "sweep" ? { ...now, subs: now.subs.toReversed() } : now;
  }

  /** Exactly `height` lines. */
  render(width: number, height: number): string[] {
    const status = this.status(width);
    const room = Math.max(1, height - status.length);
    const body = this.isDashboard ? this.dashboard(width, room) : this.transcript.render(width, room);
    return [...fill(body, room), ...status];
  }

  dashboard(width: number, height: number): string[] {
    const { theme, now } = this;
    const { log, events } = this.follower;
    const { agent } = this.showing;
    if (!this.isFleet)
      return now ? paneRows(now, { width: width - 2, now: Date.now(), theme }).map(({ text }) => ` ${text}`) : [];
    const activity = (room: number): string[] => this.activity.lines(room, { full: false, agent }, theme);
    return dashboard({ log, events, agent, activity }, width, height, theme);
  }

  /** Whether the input was its own. */
  handle(input: Input): boolean {
    const { showing, transcript } = this;
    if (input.kind === "click") {
      const index = this.isDashboard ? undefined : transcript.blockAt(input.row);
      if (index !== undefined && this.follower.blocks.at(index)?.kind === "call") transcript.toggle(index);
    } else if (input.kind === "wheel") transcript.scroll(input.rows);
    else if (input.key === "pageUp" || input.key === "pageDown") transcript.page(input.key === "pageUp" ? -1 : 1);
    else if (input.key === "ctrl+t") this.isDashboard = !this.isDashboard;
    else if (input.key === "ctrl+o") {
      showing.full = !showing.full;
      this.setOpenFrom(0);
    } else if (input.key === "ctrl+g") {
      const ids = [...this.follower.log.agents.keys()];
      showing.agent = ids[ids.indexOf(showing.agent ?? "") + 1];
      this.redrawFleet();
    } else return false;
    return true;
  }

  private setOpenFrom(from: number): void {
    const { blocks } = this.follower;
    for (let index = from; index < blocks.all().length; index++) blocks.setOpen(index, this.showing.full);
  }

  private status(width: number): string[] {
    const { paint } = this.theme;
    const { latest, log, isServed, isAtWork } = this.follower;
    const { agent } = this.showing;
    const marks = [agent && `following ${agent}`, !this.isDashboard && !this.transcript.isAtEnd && "more: page down"];
    const right = paint("yellow", marks.filter(Boolean).join(" · "));
    const row = (text: string): string => spread(` ${text}`, marks.some(Boolean) ? `${right} ` : "", width);
    if (!isServed) return [row(paint("yellow", "! The service is restarting. The run will carry on."))];
    if (latest.run.status !== "running") return [row(runLine(isAtWork ? latest.run : this.follower.run, paint))];

    const { run, at } = latest;
    const totals = figures({ ...run, active_ms: Math.floor(elapsedMs(run, Date.now() - at) / 1000) * 1000 });
    if (run.kind === "sweep") return [row(`${paint("cyan", spinner())} ${progressLine(run)}`)];
    const { number, phase } = log.round;
    const doing = run.kind !== "fleet" ? "working" : number > 0 ? safe(`round ${number} ${phase}`) : "starting";
    const agents = run.kind === "fleet" && !this.isDashboard && safe(activity([...log.agents.values()]));
    return [row(`${paint("cyan", spinner())} ${doing} · ${totals}`), ...(agents ? [paint("dim", `   ${agents}`)] : [])];
  }
}
