import type { ServiceStatus } from "../../../lib/client/index.js";
import { OutlastCommand } from "../../command.js";
import { serviceLines } from "../../render/service.js";

export default class Stop extends OutlastCommand {
  static override summary = "Stop the background service. Runs in progress carry on when it next starts.";
  static override examples = ["outlast service stop"];

  async run(): Promise<ServiceStatus> {
    await this.parse(Stop);
    const { service } = this.outlast;
    const { supervisor } = service.status();
    const status = await service.stop();
    this.log(supervisor && !status.supervisor ? "The service has stopped." : serviceLines(status));
    return status;
  }
}
