import { Flags } from "@oclif/core";
import type { RunView } from "../../lib/client/index.js";
import { RunCommand, runArg } from "../command.js";
import { asOptions, changeFlags, detachFlag, transcriptFlags } from "../flags/run.js";
import { agentLimitFlags, agentLimitOptions } from "../fleet/flags.js";

export default class Resume extends RunCommand {
  static override summary = "Carry on with a run that is paused, stopped, failed or at a limit.";
  static override description =
    "The run takes this command's environment, and any model, approvals or limits given here.";
  static override examples = ["outlast resume last --max-cost 10"];
  static override args = { run: runArg };
  static override flags = {
    ...changeFlags,
    ...agentLimitFlags,
    ...transcriptFlags,
    detach: detachFlag,
    "max-iter": Flags.integer({
      description: "Of an until, a work run or a task: this many more attempts. By default, as many as it began with.",
      helpValue: "N",
    }),
    "retry-errored": Flags.boolean({ description: "Of a sweep: also run its errored runs again." }),
  };

  async run(): Promise<RunView> {
    const { args, flags } = await this.parse(Resume);
    const { runs, sweeps } = this.outlast;
    const changes = { ...asOptions(changeFlags, flags), ...agentLimitOptions(flags) };
    const run = flags["retry-errored"]
      ? await sweeps.retry(args.run, changes)
      : await runs.resume(args.run, { ...changes, maxIter: flags["max-iter"] });
    return this.follow(run, flags, { skipPast: true });
  }
}
