import type { Update } from "../../client/index.js";
import { EventLines } from "./events.js";
import { BAR, progressLine } from "./progress-line.js";
import { CLEAR_LINE, type Screen, type ScreenOptions } from "./screen.js";
import { isFancy, paintFor } from "./style.js";

/** A bar that is redrawn on a terminal. A pipe gets a line each time that the bar grows. */
export class SweepScreen implements Screen {
  private readonly lines: EventLines;
  private shown = "";
  private hasWarned = false;

  constructor(
    private readonly out: NodeJS.WriteStream,
    private readonly options: ScreenOptions,
  ) {
    this.lines = new EventLines(paintFor(out));
  }

  show({ run, events }: Update): void {
    for (const event of events) {
      if (event.at < (this.options.since ?? 0) || event.type === "spawned") continue;
      if (event.type === "halted" && (event.cause ?? null) !== run.cause) continue;
      if (event.type === "trial_scored") {
        // The first error comes at once, in case it is a wrong key that will spoil them all.
        if (this.hasWarned || event.scored.grade !== "errored") continue;
        this.hasWarned = true;
      }
      const line = this.lines.of(event);
      if (line) this.print(line);
    }
    const line = progressLine(run);
    if (isFancy(this.out)) this.out.write(CLEAR_LINE + line.slice(0, (this.out.columns || Infinity) - 1));
    else if (run.status === "running" && line.slice(0, BAR) !== this.shown) this.print(line);
    this.shown = line.slice(0, BAR);
  }

  print(line: string): void {
    this.close();
    this.out.write(`${line}\n`);
  }

  close(): void {
    if (isFancy(this.out)) this.out.write(CLEAR_LINE);
  }
}
