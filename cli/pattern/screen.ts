import { callsOf, isRoot, oneLine, printable } from "#engine";
import type { RunEvent, Update } from "../../lib/client/index.js";
import { GAVE_UP, REFUSED } from "../../lib/kinds/pattern/model.js";
import type { ScreenOptions } from "../render/screen.js";
import { indent } from "../render/text.js";
import { TurnScreen } from "../turn/screen.js";

const NEGATIVE = [
  "red",
  "weakened",
  "outdated",
  GAVE_UP,
  REFUSED,
  "NO",
  "REJECT",
  "REQUEST_CHANGES",
  "CONCEDED",
  "SUSTAINED",
];

/** A heading for each turn, its tool calls, and a line for what each step came to. `full` adds all that was said. */
export class PatternScreen extends TurnScreen {
  constructor(
    out: NodeJS.WriteStream,
    private readonly wanted: ScreenOptions,
  ) {
    super(out, { ...wanted, skipTask: false, skipAnswer: false });
  }

  override show(update: Update): void {
    const { output = [] } = update;
    super.show({ ...update, events: [], draft: undefined, output: output.filter(({ ended }) => ended) });
    for (const event of update.events) {
      const line = event.at >= (this.wanted.since ?? 0) && this.lineOf(event);
      if (line) this.print(line);
      else if (this.isShown(event)) super.show({ ...update, events: [event], output: [] });
    }
    super.show({ ...update, events: [], output: output.filter(({ ended }) => !ended) });
  }

  private lineOf(event: RunEvent): string | undefined {
    const { paint } = this;
    if (event.type === "started" && !isRoot(event.run))
      return `${paint("bold", printable(event.title))} ${paint("dim", printable(`· ${event.spec.model} · ${event.run}`))}`;
    if (event.type !== "stepped") return undefined;
    const { label, verdict, turn, fields } = event;
    const said = printable(fields.answer ?? "");
    if (!verdict) return paint("dim", `· ${oneLine(said, 160)}`);
    const line = `${paint("bold", label)}: ${paint(NEGATIVE.includes(verdict) ? "red" : "green", verdict)}`;
    return this.wanted.full && !turn && said ? `${line}\n${indent(said, "    ")}` : line;
  }

  private isShown(event: RunEvent): boolean {
    if (event.type === "spawned") return false;
    // The pattern's own halt repeats the cause of a turn's.
    if (event.type === "halted") return isRoot(event.run);
    const isSaid = event.type === "message" || (event.type === "reply" && callsOf(event.parts).length === 0);
    return Boolean(this.wanted.full) || !isSaid;
  }
}
