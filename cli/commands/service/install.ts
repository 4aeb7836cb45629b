import { Flags } from "@oclif/core";
import { LOGIN_SCHEDULERS } from "../../../lib/client/autostart/index.js";
import type { Installation } from "../../../lib/client/index.js";
import { OutlastCommand } from "../../command.js";

export default class Install extends OutlastCommand {
  static override summary = "Start the service at each login, so that runs and schedules carry on after a reboot.";
  static override examples = ["outlast service install"];
  static override flags = {
    with: Flags.option({ options: LOGIN_SCHEDULERS, description: "The service manager. By default, this system's." })(),
  };

  async run(): Promise<Installation> {
    const { flags } = await this.parse(Install);
    const done = await this.outlast.autostart.installService(flags.with);
    this.log(`Installed ${done.entry}. The service will start at each login.`);
    return done;
  }
}
