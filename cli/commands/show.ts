import type { RunTree } from "../../lib/client/index.js";
import { OutlastCommand, runArg } from "../command.js";
import { runSheet } from "../render/run-sheet.js";
import { isSweep, sweepTable } from "../sweep/table.js";

export default class Show extends OutlastCommand {
  static override summary = "Show a run and all under it: steps, cost, files changed and what each is waiting for.";
  static override examples = ["<%= config.bin %> show last"];
  static override args = { run: runArg };

  async run(): Promise<RunTree> {
    const { args } = await this.parse(Show);
    const run = await this.outlast.records.tree(args.run, { brief: true });
    this.log(runSheet(run, this.paint));
    if (isSweep(run)) this.log(`\n${sweepTable(run, this.paint)}`);
    this.noticeIfUnserved([run]);
    return run;
  }
}
