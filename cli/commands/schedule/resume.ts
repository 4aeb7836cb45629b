import type { ScheduleView } from "../../../lib/client/index.js";
import { OutlastCommand } from "../../command.js";
import { nameArg, rootFlag } from "../../schedule/flags.js";
import { scheduleLine } from "../../schedule/lines.js";

export default class Resume extends OutlastCommand {
  static override summary = "Carry on with a paused schedule, from its next fire.";
  static override examples = ["outlast schedule resume nightly"];
  static override args = { name: nameArg };
  static override flags = { root: rootFlag };

  async run(): Promise<ScheduleView> {
    const { args, flags } = await this.parse(Resume);
    return this.output(await this.outlast.schedules.resume(args.name, { root: flags.root }), scheduleLine);
  }
}
