import type { Installation } from "../../../lib/client/index.js";
import { OutlastCommand } from "../../command.js";
import Install from "./install.js";

export default class Uninstall extends OutlastCommand {
  static override summary =
    "No longer start the service at login, and stop an installed server. A running service stays.";
  static override examples = ["outlast service uninstall"];
  static override flags = { with: Install.flags.with };

  async run(): Promise<Installation> {
    const { flags } = await this.parse(Uninstall);
    const server = await this.outlast.autostart.uninstall("serve", flags.with);
    const service = await this.outlast.autostart.uninstall("service", flags.with);
    const done = { ...service, changed: service.changed || server.changed };
    this.log(done.changed ? "Uninstalled." : "The service was not installed.");
    return done;
  }
}
