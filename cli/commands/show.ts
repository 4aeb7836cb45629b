import type { RunTree } from "../../lib/client/index.js";
import { OutlastCommand, runArg } from "../command.js";
import { screensOf } from "../kinds.js";
import { runSheet } from "../render/run.js";

export default class Show extends OutlastCommand {
  static override summary = "Show a run and all under it: steps, cost, files changed and what each is waiting for.";
  static override examples = ["outlast show last"];
  static override args = { run: runArg };

  async run(): Promise<RunTree> {
    const { args } = await this.parse(Show);
    const run = await this.outlast.records.tree(args.run, { brief: true });
    this.log((await screensOf(run).sheet?.(this.outlast, run, process.stdout)) ?? runSheet(run, this.paint));
    const table = screensOf(run).table?.(run, this.paint);
    if (table) this.log(`\n${table}`);
    this.noticeIfUnserved([run]);
    return run;
  }
}
