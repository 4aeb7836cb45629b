import type { RunView } from "../../lib/client/index.js";
import { scorerNotice } from "../../lib/kinds/sweep/scoring.js";
import { RunCommand, runArg } from "../command.js";
import { asOptions, limitFlags, runFlags, without } from "../flags/run.js";
import { sweepFlags, toleranceOf } from "../sweep/flags.js";

const { scorer, tolerance, judge, concurrency } = sweepFlags;
const { detach, id, notify } = runFlags;

export default class Rescore extends RunCommand {
  static override summary = "Score a sweep's answers again, with no call to a member.";
  static override description = "The result is a new sweep, which `outlast report` takes. The first stays as it is.";
  static override examples = [
    "outlast rescore last --scorer number --tolerance 0.01",
    "outlast rescore last --judge haiku",
  ];
  static override args = { run: runArg };
  static override flags = {
    scorer,
    tolerance,
    judge,
    concurrency,
    "max-cost": limitFlags["max-cost"],
    detach,
    id,
    notify,
  };

  async run(): Promise<RunView> {
    const { args, flags } = await this.parse(Rescore);
    const options = { ...asOptions(without(Rescore.flags, "detach"), flags), tolerance: toleranceOf(flags.tolerance) };
    const started = await this.outlast.sweeps.rescore(args.run, options);
    if (started.scoring) this.notice(scorerNotice(started.scoring));
    return this.follow(started, flags);
  }
}
