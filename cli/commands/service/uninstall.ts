import type { Installation } from "../../../lib/client/index.js";
import { OutlastCommand } from "../../command.js";
import Install from "./install.js";

export default class Uninstall extends OutlastCommand {
  static override summary = "No longer start the service at login. One that is running stays.";
  static override examples = ["outlast service uninstall"];
  static override flags = Install.flags;

  async run(): Promise<Installation> {
    const { flags } = await this.parse(Uninstall);
    const done = await this.outlast.autostart.uninstall("service", flags.with);
    this.log(done.changed ? "Uninstalled." : "The service was not installed.");
    return done;
  }
}
