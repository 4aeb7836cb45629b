import { Flags } from "@oclif/core";
import type { RunEvent, RunView } from "../../lib/client/index.js";
import { OutlastCommand, runArg } from "../command.js";
import { transcriptFlags } from "../flags/run.js";
import { needsTree, screenFor } from "../kinds.js";
import { EventLines } from "../render/events.js";
import type { ScreenOptions } from "../render/screen.js";

export default class Logs extends OutlastCommand {
  static override summary = "Print a run's transcript, or with --json its events.";
  static override examples = ["outlast logs last -f"];
  static override args = { run: runArg };
  static override flags = {
    follow: Flags.boolean({ char: "f", description: "Keep printing until the run halts. Ctrl-C leaves it running." }),
    ...transcriptFlags,
  };

  async run(): Promise<RunEvent[]> {
    const { args, flags } = await this.parse(Logs);
    const run = await this.outlast.runs.get(args.run);
    if (flags.follow || (needsTree(run, flags) && !this.jsonEnabled())) await this.show(run, flags);
    else if (!this.jsonEnabled()) await this.print(run, flags);
    if (!this.jsonEnabled()) return [];

    const events: RunEvent[] = [];
    for await (const event of this.outlast.runs.events(run.id, { tree: needsTree(run) })) events.push(event);
    return events;
  }

  /** One event at a time, where a screen would be given the whole journal at once. */
  private async print({ id }: RunView, { full }: ScreenOptions): Promise<void> {
    const lines = new EventLines(this.paint, full);
    for await (const event of this.outlast.runs.events(id)) {
      const line = lines.of(event);
      if (line) this.log(line);
    }
  }

  private async show(run: RunView, { follow, full, plain }: ScreenOptions & { follow: boolean }): Promise<void> {
    const screen = await screenFor(run, this.jsonEnabled() ? process.stderr : process.stdout, {
      full,
      plain,
      keepOutput: true,
    });
    for await (const update of this.outlast.runs.follow(run.id, { tree: needsTree(run, { full }) })) {
      screen.show(update);
      if (!follow) break;
    }
    screen.close();
  }
}
