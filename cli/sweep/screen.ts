import type { RunEvent, RunView, Update } from "../../lib/client/index.js";
import { FleetLog } from "../../lib/kinds/fleet/log.js";
import { FleetLines } from "../fleet/lines.js";
import { EventLines } from "../render/events.js";
import { CLEAR_LINE, type Screen, type ScreenOptions } from "../render/screen.js";
import { indent, isFancy, paintFor } from "../render/text.js";
import { BAR, progressLine } from "./wording.js";

interface Transcript {
  log: FleetLog;
  lines: FleetLines;
  held: string[];
}

/**
 * A bar that is redrawn on a terminal, where a pipe gets a line each time that the bar grows. `plain` and `full` give a
 * line for each scored run in its place, and `full` puts that fleet's transcript beneath the line.
 */
export class SweepScreen implements Screen {
  private readonly lines: EventLines;
  private readonly hasBar: boolean;
  /** By the fleet's name. Several work at once, so each is held back until it is scored. */
  private readonly transcripts = new Map<string, Transcript>();
  private shownBar = "";
  private hasWarned = false;

  constructor(
    private readonly out: NodeJS.WriteStream,
    private readonly options: ScreenOptions,
  ) {
    this.lines = new EventLines(paintFor(out));
    this.hasBar = !options.plain && !options.full;
  }

  show({ run, events }: Update): void {
    for (const event of events) {
      if (event.run === run.id) this.showOwn(event, run);
      else this.hold(event, event.run.slice(run.id.length + 1));
    }
    if (this.hasBar) this.drawBar(run);
  }

  print(line: string): void {
    this.close();
    this.out.write(`${line}\n`);
  }

  close(): void {
    if (this.hasBar && isFancy(this.out)) this.out.write(CLEAR_LINE);
  }

  private showOwn(event: RunEvent, { cause }: RunView): void {
    const transcript = event.type === "trial_scored" || event.type === "trial_voided" ? this.release(event.key) : "";
    if (event.at < (this.options.since ?? 0) || event.type === "spawned") return;
    // A halt that the sweep has since been resumed from.
    if (event.type === "halted" && (event.cause ?? null) !== cause) return;
    if (event.type === "trial_scored" && this.hasBar) {
      // The first error comes at once, in case it is a wrong key that will spoil them all.
      if (this.hasWarned || event.scored.grade !== "errored") return;
      this.hasWarned = true;
    }
    const line = this.lines.of(event);
    if (line) this.print(transcript ? `${line}\n${indent(transcript, "    ")}` : line);
  }

  /** `path` is the event's run, below the sweep. */
  private hold(event: RunEvent, path: string): void {
    const [name = ""] = path.split("/");
    if (event.type === "started" && event.kind === "fleet")
      this.transcripts.set(name, { log: new FleetLog(), lines: new FleetLines(paintFor(this.out), true), held: [] });
    const fleet = this.transcripts.get(name);
    fleet?.held.push(...fleet.log.apply(event).flatMap((folded) => fleet.lines.of(folded) ?? []));
  }

  private release(name: string): string {
    const held = this.transcripts.get(name)?.held ?? [];
    this.transcripts.delete(name);
    return held.join("\n");
  }

  private drawBar(run: RunView): void {
    const line = progressLine(run);
    if (isFancy(this.out)) this.out.write(CLEAR_LINE + line.slice(0, (this.out.columns || Infinity) - 1));
    else if (run.status === "running" && line.slice(0, BAR) !== this.shownBar) this.print(line);
    this.shownBar = line.slice(0, BAR);
  }
}
