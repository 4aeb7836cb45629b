import { Flags } from "@oclif/core";
import { printable } from "#engine";
import type { Merged } from "../../lib/client/index.js";
import { OutlastCommand, runArg } from "../command.js";
import { mergedLines } from "../render/merged.js";

export default class Merge extends OutlastCommand {
  static override summary = "Bring a run's branch into the branch that you have checked out.";
  static override description =
    "What a run left uncommitted in its worktree is first committed on its branch. On a conflict, or if your uncommitted changes are in the way, it names the files and leaves your checkout as it is.";
  static override examples = ["outlast merge last", "outlast merge last --pr"];
  static override args = { run: runArg };
  static override flags = {
    pr: Flags.boolean({ description: "Push the branch and open a pull request through gh, in place of merging." }),
  };

  async run(): Promise<Merged> {
    const { args, flags } = await this.parse(Merge);
    const merged = await this.outlast.changes.merge(args.run, { pr: flags.pr });
    const [done = "", lacks] = mergedLines(merged);
    this.log(printable(done));
    if (lacks) this.notice(lacks);
    return merged;
  }
}
