import { Args, Flags } from "@oclif/core";
import type { RunView, SweepEstimate } from "../../lib/client/index.js";
import { scorerNotice } from "../../lib/kinds/sweep/scoring.js";
import { transcriptFlags } from "../flags/run.js";
import { FleetCommand } from "../fleet/command.js";
import { dashboardFlag, saveFlags } from "../fleet/flags.js";
import { writeReport } from "../report/write.js";
import { estimateSheet } from "../sweep/estimate.js";
import { sweepFlags, sweepOptions } from "../sweep/flags.js";

export default class Sweep extends FleetCommand {
  static override summary = "Measure strategies, fleets and faults on a file of questions, with error bars.";
  static override description =
    "Repeat -s, -f, --drop and --vary-fault to vary them. Ctrl-C stops the sweep, and `outlast resume last` carries on with it.";
  static override examples = [
    'outlast sweep questions.csv -s vote -f "noisy@local:0.7*5" --drop 0,2,4 --drop-after 0',
    'outlast sweep gsm8k.jsonl --limit 100 -s vote -s debate -f "haiku*5" --max-cost 20 --dry-run',
    "outlast sweep study.yaml --detach",
  ];
  static override args = {
    questions_file: Args.string({
      description: "CSV, TSV, JSON or JSON Lines with the columns question and answer, or a study in YAML.",
      required: true,
    }),
  };
  static override flags = {
    ...sweepFlags,
    ...transcriptFlags,
    dashboard: dashboardFlag,
    out: Flags.string({
      description: "Write the report to this folder when the sweep ends.",
      helpValue: "DIR",
      exclusive: ["detach"],
    }),
    ...saveFlags,
    // A sweep opens no prompt. The flag is taken so that a script can give `fleet` and `sweep` the same flags.
    "no-followup": Flags.boolean({ hidden: true }),
    "dry-run": Flags.boolean({
      description: "Check everything, print the runs, a cost estimate and one question, and start nothing.",
    }),
  };

  async run(): Promise<RunView | SweepEstimate> {
    const { args, flags } = await this.parse(Sweep);
    const options = sweepOptions(flags);
    if (flags["dry-run"])
      return this.output(await this.outlast.sweeps.estimate(args.questions_file, options), estimateSheet);

    const { out, "runs-dir": runsDir } = flags;
    this.requireTerminal(flags);
    this.requireWritable("--out", out);
    this.requireWritable("--runs-dir", runsDir);
    const started = await this.outlast.sweeps.start(args.questions_file, options);
    if (started.scoring) this.notice(scorerNotice(started.scoring));
    const run = await this.watch(started, flags);
    if (flags.detach) return run;

    if (out) this.notice(`Wrote ${(await writeReport(this.outlast, run, out)).join(", ")}`);
    if (runsDir) await this.save(run, runsDir);
    if (flags["no-save"]) await this.discard(run);
    else if (!out) this.logToStderr(`\`outlast report ${run.id}\` draws the charts.`);
    return run;
  }
}
