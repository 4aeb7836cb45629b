import { Flags } from "@oclif/core";
import { firstFew, plural, printable } from "#engine";
import type { Merged } from "../../lib/client/index.js";
import { OutlastCommand, runArg } from "../command.js";

const MAX_TASKS_NAMED = 20;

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
    this.log(printable(mergedLine(merged)));
    const left = merged.unmerged_tasks.map(({ id, state }) => `${id} (${state})`);
    if (left.length > 0)
      this.notice(`The branch lacks ${plural(left.length, "task")}: ${firstFew(left, MAX_TASKS_NAMED, ", ")}.`);
    return merged;
  }
}

function mergedLine({ outcome, branch, into, commit, pull_request }: Merged): string {
  if (pull_request) return pull_request;
  if (outcome === "up_to_date") return `Nothing to merge: all that is on ${branch} is already merged into ${into}.`;
  const how = outcome === "fast_forward" ? "by a fast-forward to" : "with the merge commit";
  return `Merged ${branch} into ${into}, ${how} ${commit.slice(0, 7)}.`;
}
