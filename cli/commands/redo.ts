import { Flags } from "@oclif/core";
import { printable } from "#engine";
import type { Redone } from "../../lib/client/index.js";
import { OutlastCommand, runArg } from "../command.js";
import { leftLines } from "../render/undone.js";

export default class Redo extends OutlastCommand {
  static override summary = "Take back the undo of a run.";
  static override description = "If anyone has changed one of its files since, it names the file and redoes nothing.";
  static override examples = ["outlast redo last"];
  static override args = { run: runArg };
  static override flags = {
    partial: Flags.boolean({ description: "Leave the files that have changed since the undo, and redo the rest." }),
    "dry-run": Flags.boolean({ description: "Say what it would do, and change nothing." }),
  };

  async run(): Promise<Redone> {
    const { args, flags } = await this.parse(Redo);
    const dryRun = flags["dry-run"];
    const redone = await this.outlast.changes.redo(args.run, { partial: flags.partial, dryRun });
    for (const path of redone.restored) this.log(`${dryRun ? "Would redo" : "Redid"} ${printable(path)}`);
    for (const line of leftLines(redone)) this.notice(line);
    if (redone.restored.length === 0) this.notice(`Run ${redone.id} has nothing to redo.`);
    return redone;
  }
}
