import { Flags } from "@oclif/core";
import { UsageError } from "#engine";
import type { RunTree } from "../../lib/client/index.js";
import { markdownOf } from "../../lib/kinds/scan/markdown.js";
import { sarifOf } from "../../lib/kinds/scan/sarif.js";
import { OutlastCommand, runArg } from "../command.js";
import { screensOf } from "../kinds.js";
import { runSheet } from "../render/run.js";

export default class Show extends OutlastCommand {
  static override summary = "Show a run and all under it: steps, cost, files changed and what each is waiting for.";
  static override examples = ["outlast show last", "outlast show last --format sarif > outlast.sarif"];
  static override args = { run: runArg };
  static override flags = {
    format: Flags.option({
      options: ["sarif", "markdown"] as const,
      description: "Print the findings of a scan, or of a beat that scanned, as `outlast scan` does.",
      exclusive: ["json"],
    })(),
  };

  async run(): Promise<RunTree> {
    const { args, flags } = await this.parse(Show);
    const run = await this.outlast.records.tree(args.run, { brief: true });
    if (flags.format) {
      if (!run.scope) throw new UsageError(`--format is for scans, and run ${run.id} is not one.`);
      if (flags.format === "sarif") this.logJson(sarifOf(run, this.config.version));
      else this.log(markdownOf(run));
      return run;
    }
    this.log((await screensOf(run).sheet?.(this.outlast, run, process.stdout)) ?? runSheet(run, this.paint));
    const table = screensOf(run).table?.(run, this.paint);
    if (table) this.log(`\n${table}`);
    this.noticeIfUnserved([run]);
    return run;
  }
}
