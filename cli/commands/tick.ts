import { Flags } from "@oclif/core";
import { UsageError } from "#engine";
import { TICK_SCHEDULERS } from "../../lib/client/autostart/index.js";
import type { Beat, Installation } from "../../lib/client/index.js";
import { OutlastCommand } from "../command.js";
import { FAILED } from "../exit-codes.js";
import { noteList } from "../schedule/lines.js";

export default class Tick extends OutlastCommand {
  static override summary = "Run the beats that are due, print their notes and return.";
  static override description =
    "It starts the service if a schedule exists, so an installed tick also survives a reboot. It exits with 1 if a beat failed.";
  static override examples = ["outlast tick", "outlast tick --install --every 300"];
  static override flags = {
    install: Flags.boolean({ description: "Have the system run this command regularly.", exclusive: ["uninstall"] }),
    uninstall: Flags.boolean({ description: "Remove what --install added." }),
    every: Flags.string({
      description:
        "With --install: whole minutes, as 300 (the default) or 5m. For cron it must divide an hour or a day.",
      helpValue: "TIME",
    }),
    with: Flags.option({ options: TICK_SCHEDULERS, description: "The scheduler. By default, this system's." })(),
  };

  async run(): Promise<Beat[] | Installation> {
    const { flags } = await this.parse(Tick);
    const { autostart, schedules } = this.outlast;
    if (flags.install)
      return this.output(await autostart.installTick(flags.every, flags.with), ({ entry }) => `Installed in ${entry}.`);
    if (flags.every !== undefined || (flags.with && !flags.uninstall))
      throw new UsageError("--every and --with go with --install, as in `outlast tick --install --every 300`.");
    if (flags.uninstall) {
      const removed = await autostart.uninstall("tick", flags.with);
      this.log(removed.changed ? "Uninstalled." : "No tick was installed.");
      return removed;
    }

    const beats = await schedules.tick();
    const notes = beats.flatMap(({ note }) => note ?? []).reverse();
    if (notes.length > 0) this.log(noteList(notes, this.paint));
    else this.logToStderr("Nothing is due.");
    if (notes.some(({ status }) => status === "failed")) process.exitCode = FAILED;
    return beats;
  }
}
