import type { ScheduleView } from "../../../lib/client/index.js";
import { OutlastCommand } from "../../command.js";
import { nameArg } from "../../schedule/flags.js";

export default class Rm extends OutlastCommand {
  static override summary = "Remove a schedule, and stop its beat if one is at work. Its notes stay.";
  static override examples = ["outlast schedule rm nightly"];
  static override args = { name: nameArg };

  async run(): Promise<ScheduleView> {
    const { args } = await this.parse(Rm);
    return this.output(await this.outlast.schedules.remove(args.name), ({ name }) => `Removed ${name}.`);
  }
}
