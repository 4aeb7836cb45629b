import { Flags } from "@oclif/core";
import type { RunStatus, RunView } from "../../lib/client/index.js";
import { OutlastCommand } from "../command.js";
import { EXIT_CODES } from "../exit-codes.js";
import { runTable } from "../render/run.js";

export default class Ls extends OutlastCommand {
  static override summary = "List runs, newest first.";
  static override examples = ["outlast ls --here --limit 5", "outlast ls --status waiting --status failed"];
  static override flags = {
    here: Flags.boolean({ description: "Only the runs started from this folder." }),
    beats: Flags.boolean({ description: "Also the runs that schedules started." }),
    status: Flags.option({
      multiple: true,
      delimiter: ",",
      options: Object.keys(EXIT_CODES) as RunStatus[],
      description: "Only the runs with this status.",
    })(),
    limit: Flags.integer({ description: "At most this many.", min: 1, helpValue: "N" }),
  };

  async run(): Promise<RunView[]> {
    const { flags } = await this.parse(Ls);
    const { here, beats, limit, status: statuses } = flags;
    const runs = await this.outlast.runs.list({ here, beats, limit, statuses });
    if (runs.length > 0) this.log(runTable(runs, Date.now(), process.stdout.columns ?? Infinity));
    else if (statuses) this.logToStderr(`No run has the status ${statuses.join(" or ")}.`);
    else this.logToStderr("No runs yet. Start one with `outlast run TASK`.");
    this.noticeIfUnserved(runs);
    return runs;
  }
}
