import { Flags } from "@oclif/core";
import type { ScheduleView } from "../../../lib/client/index.js";
import { OutlastCommand } from "../../command.js";
import { nameArg } from "../../schedule/flags.js";
import { fullName } from "../../schedule/lines.js";

export default class Rm extends OutlastCommand {
  static override summary = "Remove a schedule, and stop its beat if one is at work. Its notes stay.";
  static override examples = ["outlast schedule rm nightly"];
  static override args = { name: nameArg };
  static override flags = {
    root: Flags.string({
      description: "The repository whose schedule is meant. By default, this one.",
      helpValue: "DIR",
    }),
  };

  async run(): Promise<ScheduleView> {
    const { args, flags } = await this.parse(Rm);
    return this.output(
      await this.outlast.schedules.remove(args.name, { root: flags.root }),
      (removed) => `Removed ${fullName(removed)}.`,
    );
  }
}
