import type { ScheduleView } from "../../../lib/client/index.js";
import { OutlastCommand } from "../../command.js";
import { scheduleTable } from "../../schedule/lines.js";

export default class Ls extends OutlastCommand {
  static override summary = "List schedules, with their next and last fires and their spend.";
  static override examples = ["outlast schedule ls"];

  async run(): Promise<ScheduleView[]> {
    await this.parse(Ls);
    const schedules = await this.outlast.schedules.list();
    if (schedules.length > 0) this.log(scheduleTable(schedules, Date.now()));
    else this.logToStderr("No schedules yet. Make one with `outlast schedule add`.");
    if (schedules.some(({ status }) => status !== "paused") && !this.outlast.service.status().running)
      this.notice("The service is not running, so nothing fires. `outlast service install` starts it at each login.");
    return schedules;
  }
}
