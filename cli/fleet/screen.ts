import type { RunView, Update } from "../../lib/client/index.js";
import { elapsedMs } from "../../lib/engine/view.js";
import { type AgentState, FleetLog } from "../../lib/kinds/fleet/log.js";
import type { FleetEvent } from "../../lib/kinds/fleet/log-events.js";
import { figures } from "../render/run.js";
import { CLEAR_LINE, FRAME_MS, NO_WRAP, type Screen, type ScreenOptions, spinner, WRAP } from "../render/screen.js";
import { isFancy, paintFor } from "../render/style.js";
import { label } from "../render/text.js";
import { FleetLines, plainLine } from "./lines.js";

const UP = "\x1b[1A";
const MOST_NAMED = 5;

/** A fleet's transcript as it grows and, on a terminal, its status beneath. It needs the events of the whole tree. */
export class FleetScreen implements Screen {
  private readonly log = new FleetLog();
  private readonly lines: FleetLines;
  private readonly ticker: NodeJS.Timeout | undefined;
  private latest: { run: RunView; at: number } | undefined;
  private statusRows = 0;

  constructor(
    private readonly out: NodeJS.WriteStream,
    private readonly options: ScreenOptions = {},
  ) {
    this.lines = new FleetLines(paintFor(out), options.full);
    this.ticker = isFancy(out) && !options.plain ? setInterval(() => this.draw(""), FRAME_MS).unref() : undefined;
  }

  show(update: Update): void {
    const folded = this.log.advance(update);
    this.latest = { run: update.run, at: Date.now() };
    this.draw(folded.map((event) => this.textOf(event)).join(""));
  }

  print(line: string): void {
    this.draw(`${line}\n`);
  }

  close(): void {
    clearInterval(this.ticker);
    this.latest = undefined;
    this.draw("");
  }

  private textOf(event: FleetEvent): string {
    const { plain, since = 0 } = this.options;
    const line = plain ? plainLine(event) : this.lines.of(event, this.out.columns || undefined);
    return line === undefined || event.t < since / 1000 ? "" : `${line}\n`;
  }

  /** In one write, so that the status never flickers. */
  private draw(text: string): void {
    const erase = Array(this.statusRows).fill(CLEAR_LINE).join(UP);
    const status = this.status();
    this.statusRows = status.length;
    const whole = erase + text + (status.length > 0 ? NO_WRAP + status.join("\n") + WRAP : "");
    if (whole) this.out.write(whole);
  }

  private status(): string[] {
    if (!this.ticker || this.latest?.run.status !== "running") return [];
    const { run, at } = this.latest;
    const { number, phase } = this.log.round;
    const paint = paintFor(this.out);
    const inRow = (text: string): string => label(text, Math.max(12, this.out.columns - 3));
    const totals = figures({ ...run, active_ms: elapsedMs(run, Date.now() - at) });
    return [
      "",
      `${paint("cyan", spinner())} ${inRow(`${number > 0 ? `round ${number} ${phase}` : "starting"} · ${totals}`)}`,
      `  ${paint("dim", inRow(activity([...this.log.agents.values()])))}`,
    ];
  }
}

/** The agents, grouped by what they are doing, with those at work first. */
export function activity(agents: readonly AgentState[]): string {
  const groups = new Map<string, string[]>();
  for (const { id, alive, doing } of agents) {
    const state = alive ? doing : "dark";
    groups.set(state, [...(groups.get(state) ?? []), id]);
  }
  const rank = (state: string): number => ["idle", "dark"].indexOf(state);
  return [...groups]
    .sort(([a], [b]) => rank(a) - rank(b))
    .map(([state, ids]) => `${ids.length > MOST_NAMED ? ids.length : ids.join(" ")} ${state}`)
    .join(" · ");
}
