import { Flags } from "@oclif/core";
import { printable } from "#engine";
import type { RunDiff } from "../../lib/client/index.js";
import { OutlastCommand, runArg } from "../command.js";
import { colouredDiff } from "../render/approval.js";
import { diffstat } from "../render/diffstat.js";
import { columns } from "../render/text.js";

export default class Diff extends OutlastCommand {
  static override summary = "Show what a run changed in files, by edits and by commands.";
  static override examples = [
    "outlast diff last",
    "outlast diff last --conversation --stat",
    "outlast diff last | git apply",
  ];
  static override args = { run: runArg };
  static override flags = {
    names: Flags.boolean({ description: "List the files only." }),
    stat: Flags.boolean({ description: "Count the lines added and removed in each file.", exclusive: ["names"] }),
    conversation: Flags.boolean({ description: "Cover every turn of the run's conversation." }),
  };

  async run(): Promise<Omit<RunDiff, "patch"> & { patch: string }> {
    const { args, flags } = await this.parse(Diff);
    const diff = await this.outlast.changes.diff(args.run, { stat: flags.stat, conversation: flags.conversation });
    const patch = diff.patch.toString();
    if (diff.files.length === 0)
      this.notice(`${flags.conversation ? "The conversation of run" : "Run"} ${diff.id} changed no files.`);
    else if (flags.stat) this.log(diffstat(diff.files, this.paint));
    else if (flags.names) this.log(columns(diff.files.map(({ status, path }) => [status, printable(path)])));
    else if (process.stdout.isTTY) this.log(colouredDiff(patch, this.paint).trimEnd());
    // A pipe gets the exact bytes, so that the patch applies.
    else if (!this.jsonEnabled()) process.stdout.write(diff.patch);
    return { ...diff, patch };
  }
}
