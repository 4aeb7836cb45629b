import { Flags } from "@oclif/core";
import type { RunView } from "../../client/index.js";
import { OutlastCommand } from "../command.js";
import { runTable } from "../render/run.js";

export default class Ls extends OutlastCommand {
  static override summary = "List runs, newest first.";
  static override examples = ["<%= config.bin %> ls --here --limit 5"];
  static override flags = {
    here: Flags.boolean({ description: "Only the runs started from this folder." }),
    beats: Flags.boolean({ description: "Also the runs that schedules started." }),
    limit: Flags.integer({ description: "At most this many.", min: 1, helpValue: "N" }),
  };

  async run(): Promise<RunView[]> {
    const { flags } = await this.parse(Ls);
    const runs = await this.outlast.runs.list({ here: flags.here, beats: flags.beats, limit: flags.limit });
    if (runs.length > 0) this.log(runTable(runs, Date.now(), process.stdout.columns ?? Infinity));
    else this.logToStderr("No runs yet. Start one with `outlast run TASK`.");
    this.noticeIfUnserved(runs);
    return runs;
  }
}
