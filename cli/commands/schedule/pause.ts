import type { ScheduleView } from "../../../lib/client/index.js";
import { OutlastCommand } from "../../command.js";
import { nameArg, rootFlag } from "../../schedule/flags.js";
import { scheduleLine } from "../../schedule/lines.js";

export default class Pause extends OutlastCommand {
  static override summary = "Start no more beats until the schedule is resumed.";
  static override examples = ["outlast schedule pause nightly"];
  static override args = { name: nameArg };
  static override flags = { root: rootFlag };

  async run(): Promise<ScheduleView> {
    const { args, flags } = await this.parse(Pause);
    return this.output(await this.outlast.schedules.pause(args.name, { root: flags.root }), scheduleLine);
  }
}
