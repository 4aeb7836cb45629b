import { Args, Flags } from "@oclif/core";
import { type RunView, type SweepEstimate, UsageError } from "../../lib/client/index.js";
import { scorerNotice } from "../../lib/kinds/sweep/scoring.js";
import { transcriptFlags } from "../flags/run.js";
import { FleetCommand } from "../fleet/command.js";
import { dashboardFlag, saveFlags } from "../fleet/flags.js";
import { writeReport } from "../report/write.js";
import { estimateSheet } from "../sweep/estimate.js";
import { sweepFlags, sweepOptions } from "../sweep/flags.js";

export default class Sweep extends FleetCommand {
  static override summary = "Measure fleets on questions, or agents on coding tasks, under faults and with error bars.";
  static override description =
    "Repeat -s, -f, --drop, --model, --harness and --vary-fault to vary them. Ctrl-C stops the sweep, and `outlast resume last` carries on with it.";
  static override examples = [
    'outlast sweep questions.csv -s vote -f "noisy@local:0.7*5" --drop 0,2,4 --drop-after 0',
    'outlast sweep gsm8k.jsonl --limit 100 -s vote -s debate -f "haiku*5" --max-cost 20 --dry-run',
    "outlast sweep tasks/ -m haiku -m sonnet --vary-fault none --vary-fault lost-result:rate=0.2 --repeats 3",
    "outlast sweep study.yaml --detach",
    "outlast sweep --extend last --repeats 10",
  ];
  static override args = {
    questions_file: Args.string({
      description:
        "CSV, TSV, JSON or JSON Lines with the columns question and answer, a folder of coding tasks, or a study in YAML.",
    }),
  };
  static override flags = {
    ...sweepFlags,
    ...transcriptFlags,
    extend: Flags.string({
      description: "Add repeats, questions or cells to this sweep, and run only those.",
      helpValue: "RUN",
      exclusive: ["id"],
    }),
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
    const { sweeps } = this.outlast;
    const [file, { extend }] = [args.questions_file, flags];
    if (extend === undefined && file === undefined)
      throw new UsageError("Name a file of questions, a folder of coding tasks or a study, or give --extend RUN.");
    if (flags["dry-run"]) {
      const estimating =
        extend === undefined
          ? sweeps.estimate(String(file), options)
          : sweeps.estimateExtension(extend, { ...options, file });
      return this.output(await estimating, estimateSheet);
    }

    const { out, "runs-dir": runsDir } = flags;
    this.requireTerminal(flags);
    this.requireWritable("--out", out);
    this.requireWritable("--runs-dir", runsDir);
    const started = await (extend === undefined
      ? sweeps.start(String(file), options)
      : sweeps.extend(extend, { ...options, file }));
    if (started.scoring) this.notice(scorerNotice(started.scoring));
    const run = await this.watch(started, flags, { skipPast: extend !== undefined });
    if (flags.detach) return run;

    if (out) this.notice(`Wrote ${(await writeReport(this.outlast, run, out)).join(", ")}`);
    if (runsDir) await this.save(run, runsDir);
    if (flags["no-save"]) await this.discard(run);
    else if (!out) this.logToStderr(`\`outlast report ${run.id}\` draws the charts.`);
    return run;
  }
}
