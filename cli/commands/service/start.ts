import type { ServiceStatus } from "../../../lib/client/index.js";
import { OutlastCommand } from "../../command.js";
import { serviceLines } from "../../render/service.js";

export default class Start extends OutlastCommand {
  static override summary = "Start the background service, if it is not running.";
  static override examples = ["outlast service start"];

  async run(): Promise<ServiceStatus> {
    await this.parse(Start);
    return this.output(await this.outlast.service.start(), serviceLines);
  }
}
