import type { ServiceStatus } from "../../../lib/client/index.js";
import { OutlastCommand } from "../../command.js";
import { serviceLines } from "../../render/service.js";

export default class Start extends OutlastCommand {
  static override summary = "Start the background service, if it is not running.";
  static override examples = ["<%= config.bin %> service start"];

  async run(): Promise<ServiceStatus> {
    await this.parse(Start);
    const status = await this.outlast.service.start();
    this.log(serviceLines(status));
    return status;
  }
}
