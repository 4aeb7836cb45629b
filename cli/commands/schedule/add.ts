import { printable } from "#engine";
import type { ScheduleView } from "../../../lib/client/index.js";
import { OutlastCommand } from "../../command.js";
import { nameArg, scheduleFlags, scheduleOptions } from "../../schedule/flags.js";
import { scheduleLine } from "../../schedule/lines.js";

export default class Add extends OutlastCommand {
  static override summary = "Schedule a scan, a task, a reminder or a watch.";
  static override description =
    "Each fire is a beat, which leaves a note. Beats read their keys from the configuration folder's .env.";
  static override examples = [
    'outlast schedule add nightly --cron "0 3 * * *" --scan',
    'outlast schedule add tests --every 6h --task "Run the tests and say what fails" --allow "npm test"',
    "outlast schedule add releases --every 1d --url https://nodejs.org/en/blog",
  ];
  static override args = { name: nameArg };
  static override flags = scheduleFlags;

  async run(): Promise<ScheduleView> {
    const { args, flags } = await this.parse(Add);
    const schedule = await this.outlast.schedules.add(args.name, scheduleOptions(flags));
    this.log(`${scheduleLine(schedule)}\n  ${printable(schedule.title)}`);
    if (schedule.last?.status === "failed") this.notice(`Its first look failed: ${schedule.last.summary}`);
    return schedule;
  }
}
