import type { Installation } from "../../../lib/client/index.js";
import { OutlastCommand } from "../../command.js";
import { loginFlags } from "../../flags/service.js";

export default class Install extends OutlastCommand {
  static override summary = "Start the service at each login, so that runs and schedules carry on after a reboot.";
  static override examples = ["<%= config.bin %> service install"];
  static override flags = loginFlags;

  async run(): Promise<Installation> {
    const { flags } = await this.parse(Install);
    const done = await this.outlast.autostart.installService(flags.with);
    this.log(`Installed ${done.entry}. The service will start at each login.`);
    return done;
  }
}
