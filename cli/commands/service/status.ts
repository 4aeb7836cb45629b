import type { ServiceStatus } from "../../../lib/client/index.js";
import { OutlastCommand } from "../../command.js";
import { serviceLines } from "../../render/service.js";

export default class Status extends OutlastCommand {
  static override summary = "Show whether the background service is running, and where.";
  static override examples = ["outlast service status --json"];

  async run(): Promise<ServiceStatus> {
    await this.parse(Status);
    return this.output(this.outlast.service.status(), serviceLines);
  }
}
