import { Args, Flags } from "@oclif/core";
import type { RunView } from "../../lib/client/index.js";
import { RunCommand } from "../command.js";
import { gateTimeoutFlag, protectFlag } from "../flags/gate.js";
import { asOptions, followedRunOptions, runFlags, without } from "../flags/run.js";

const fixFlags = {
  gate: Flags.string({ description: "The command that runs the project's tests.", helpValue: "CMD" }),
  "gate-timeout": gateTimeoutFlag,
  protect: protectFlag,
  "max-iter": Flags.integer({ description: "The most attempts. By default, 5.", helpValue: "N" }),
  base: Flags.string({
    description: "The commit to fix. By default, the tip of the branch that the finding is on.",
    helpValue: "REF",
  }),
  branch: Flags.string({ description: "The new branch for the fix. By default, outlast/RUN.", helpValue: "NAME" }),
};

export default class Fix extends RunCommand {
  static override summary = "Have an agent fix a scan's finding on a branch, with a test that proves it.";
  static override description =
    "Outlast runs the gate with the new tests alone, which must fail, and with the fix, which must pass. Your checkout is untouched until `outlast merge`. Exits with 0 only if the fix is proved.";
  static override examples = ['outlast fix 3f9a --gate "npm test" --max-cost 2'];
  static override args = {
    finding: Args.string({ description: "Its id from `outlast findings`, or a unique prefix.", required: true }),
  };
  static override flags = { ...fixFlags, ...without(runFlags, "resume", "attach", "worktree", "kernel") };

  async run(): Promise<RunView> {
    const { args, flags } = await this.parse(Fix);
    const options = { ...followedRunOptions(flags), ...asOptions(fixFlags, flags) };
    return this.follow(await this.outlast.scans.fix(args.finding, options), flags);
  }
}
