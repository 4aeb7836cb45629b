import { Flags } from "@oclif/core";
import type { Removal } from "../../lib/client/index.js";
import { OutlastCommand } from "../command.js";
import { removalLines } from "../render/removal.js";

export default class Gc extends OutlastCommand {
  static override summary = "Free the space of old runs, and of whatever crashes have left.";
  static override examples = ["outlast gc --older-than 30d --dry-run"];
  static override flags = {
    "older-than": Flags.string({
      description: "Remove the runs that ended at least this long ago. Without it, no run is removed.",
      helpValue: "TIME",
    }),
    "dry-run": Flags.boolean({ description: "Only list what would be removed." }),
  };

  async run(): Promise<Removal> {
    const { flags } = await this.parse(Gc);
    return this.output(
      await this.outlast.records.collect({ olderThan: flags["older-than"], dryRun: flags["dry-run"] }),
      removalLines,
    );
  }
}
