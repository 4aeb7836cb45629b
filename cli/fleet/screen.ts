import { groupBy } from "#engine";
import type { FleetEvent, Update } from "../../lib/client/index.js";
import { type AgentState, FleetLog } from "../../lib/kinds/fleet/log.js";
import { type Screen, type ScreenOptions, spinner } from "../render/screen.js";
import { StatusScreen } from "../render/status-screen.js";
import { label } from "../render/text.js";
import { FleetLines, plainLine } from "./lines.js";

const MAX_NAMED = 5;

/** A fleet's transcript as it grows and, on a terminal, its status beneath. It needs the events of the whole tree. */
export class FleetScreen extends StatusScreen implements Screen {
  private readonly log = new FleetLog();
  private readonly lines: FleetLines;

  constructor(
    out: NodeJS.WriteStream,
    private readonly options: ScreenOptions = {},
  ) {
    super(out, !options.plain);
    this.lines = new FleetLines(this.paint, options.full);
  }

  show(update: Update): void {
    const folded = this.log.advance(update);
    this.latest = { run: update.run, at: Date.now() };
    this.write(folded.map((event) => this.textOf(event)).join(""));
  }

  print(line: string): void {
    this.write(`${line}\n`);
  }

  private textOf(event: FleetEvent): string {
    const { plain, since = 0 } = this.options;
    const line = plain ? plainLine(event) : this.lines.of(event, this.out.columns || undefined);
    return line === undefined || event.t < since / 1000 ? "" : `${line}\n`;
  }

  protected statusLines(totals: string): string[] {
    const { paint } = this;
    const inRow = (text: string): string => label(text, Math.max(12, this.out.columns - 3));
    return [
      "",
      `${paint("cyan", spinner())} ${inRow(`${roundText(this.log.round)} · ${totals}`)}`,
      `  ${paint("dim", inRow(activity([...this.log.agents.values()])))}`,
    ];
  }
}

export function roundText({ number, phase }: FleetLog["round"]): string {
  return number > 0 ? `round ${number} ${phase}` : "starting";
}

/** The agents, grouped by what they are doing, with the active ones first. */
export function activity(agents: readonly AgentState[]): string {
  const groups = groupBy(agents, ({ alive, doing }) => (alive ? doing : "dark"));
  const rank = (state: string): number => ["idle", "dark"].indexOf(state);
  return [...groups]
    .sort(([a], [b]) => rank(a) - rank(b))
    .map(
      ([state, group]) => `${group.length > MAX_NAMED ? group.length : group.map(({ id }) => id).join(" ")} ${state}`,
    )
    .join(" · ");
}
