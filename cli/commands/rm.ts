import { Flags } from "@oclif/core";
import type { Removal } from "../../lib/client/index.js";
import { OutlastCommand, runArg } from "../command.js";
import { removalLines } from "../render/removal.js";

export default class Rm extends OutlastCommand {
  static override summary = "Remove a run that has ended, and free its space.";
  static override examples = ["outlast rm last"];
  static override args = { run: runArg };
  static override flags = {
    followers: Flags.boolean({ description: "Also remove the later turns and forks that continue it." }),
  };

  async run(): Promise<Removal> {
    const { args, flags } = await this.parse(Rm);
    return this.output(await this.outlast.records.remove(args.run, { followers: flags.followers }), removalLines);
  }
}
