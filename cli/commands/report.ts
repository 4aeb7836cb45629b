import { Flags } from "@oclif/core";
import type { RunView } from "../../lib/client/index.js";
import { OutlastCommand, runArg } from "../command.js";
import { screensOf } from "../kinds.js";
import { runLine } from "../render/run.js";
import { writeReport } from "../report/write.js";

export default class Report extends OutlastCommand {
  static override summary = "Write a sweep's results, or any other run's timeline, as a page, figures and CSV.";
  static override examples = ["outlast report last", "outlast report last --out results"];
  static override args = { run: runArg };
  static override flags = {
    out: Flags.string({ description: "The folder to write to. By default, report-RUN.", helpValue: "DIR" }),
  };

  async run(): Promise<RunView & { files: string[] }> {
    const { args, flags } = await this.parse(Report);
    const run = await this.outlast.runs.get(args.run);
    const files = await writeReport(this.outlast, run, flags.out ?? `report-${run.id.replaceAll("/", "-")}`);
    this.log(screensOf(run).table?.(run, this.paint) ?? runLine(run, this.paint));
    this.notice(`Wrote ${files.join(", ")}`);
    return { ...run, files };
  }
}
