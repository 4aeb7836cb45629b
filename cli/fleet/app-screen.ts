import type { RunView } from "#engine";
import type { Update } from "../../lib/client/follow.js";
import { FleetLog } from "../../lib/kinds/fleet/log.js";
import type { FleetEvent } from "../../lib/kinds/fleet/log-events.js";
import { RunScreen } from "../app/run-screen.js";
import type { Block } from "../tui/blocks.js";
import type { Input } from "../tui/polled.js";
import { safe } from "../tui/text.js";
import { dashboard } from "./dashboard.js";
import { activity, roundText } from "./screen.js";
import { FleetTranscript } from "./transcript.js";

export class FleetAppScreen extends RunScreen {
  override readonly needsTree = true;
  private readonly log = new FleetLog();
  private readonly events: FleetEvent[] = [];
  /** The one agent that is followed. */
  private agent: string | undefined;
  private readonly whole = new FleetTranscript(this.events);
  /** The dashboard's own transcript, which is narrower and never shows whole results. */
  private readonly narrow = new FleetTranscript(this.events);
  /** The whole transcript is one block, whose lines are cached until it is replaced. */
  private readonly block: Block = {
    kind: "custom",
    text: "",
    draw: (width) => this.whole.lines(width, { full: this.isFull, agent: this.agent }, this.theme),
  };
  private readonly replace = this.blocks.addChanging(this.block);

  override hints(): string[] {
    return [...super.hints(), "ctrl+g follow"];
  }

  override dashboard(width: number, height: number): string[] {
    const { log, events, agent, theme } = this;
    const lines = (room: number): string[] => this.narrow.lines(room, { full: false, agent }, theme);
    return dashboard({ log, events, agent, activity: lines }, width, height, theme);
  }

  override handle(input: Input): boolean {
    if (input.kind !== "key" || input.key !== "ctrl+g") return super.handle(input);
    const ids = [...this.log.agents.keys()];
    this.agent = ids[ids.indexOf(this.agent ?? "") + 1];
    this.replace({ ...this.block });
    return true;
  }

  protected override foldOwn(update: Update): void {
    for (const event of this.log.advance(update)) this.events.push(event);
    this.replace({ ...this.block });
  }

  protected override async readNow(): Promise<undefined> {}

  protected override working(_run: RunView, totals: string): string[] {
    const agents = !this.isDashboard && safe(activity([...this.log.agents.values()]));
    return [
      `${safe(roundText(this.log.round))} · ${totals}`,
      ...(agents ? [this.theme.paint("dim", `   ${agents}`)] : []),
    ];
  }

  protected override marks(): string[] {
    return [...(this.agent ? [`following ${this.agent}`] : []), ...super.marks()];
  }
}
