import { Flags } from "@oclif/core";
import { printable } from "#engine";
import type { Undone } from "../../lib/client/index.js";
import { OutlastCommand, runArg } from "../command.js";
import { FAILED } from "../exit-codes.js";
import { leftLines } from "../render/undone.js";

export default class Undo extends OutlastCommand {
  static override summary = "Put back the files that a run changed.";
  static override description =
    "If anyone else has changed one of them, it names the file and undoes nothing. It names what it cannot put back, and then exits with 1. `redo` takes it back.";
  static override examples = ["outlast undo last --dry-run", "outlast undo last --partial"];
  static override args = { run: runArg };
  static override flags = {
    partial: Flags.boolean({ description: "Leave the files that someone else has changed, and undo the rest." }),
    "dry-run": Flags.boolean({ description: "Say what it would do, and change nothing." }),
  };

  async run(): Promise<Undone> {
    const { args, flags } = await this.parse(Undo);
    const dryRun = flags["dry-run"];
    const undone = await this.outlast.changes.undo(args.run, { partial: flags.partial, dryRun });
    const { id, restored, lost } = undone;
    for (const path of restored) this.log(`${dryRun ? "Would undo" : "Undid"} ${printable(path)}`);
    for (const line of leftLines(undone)) this.notice(line);
    if (restored.length + lost.length === 0) this.notice(`Run ${id} has nothing to undo.`);
    if (restored.length > 0 && !dryRun) this.notice(`\`outlast redo ${id}\` takes this back.`);
    if (lost.length > 0) process.exitCode = FAILED;
    return undone;
  }
}
