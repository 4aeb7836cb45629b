import { OutlastError } from "#engine";
import { OutlastCommand } from "../../command.js";

export default class Ui extends OutlastCommand {
  static override summary = "Print the address of Temporal's web UI, starting the service if need be.";
  static override examples = ["outlast service ui"];

  async run(): Promise<{ url: string }> {
    await this.parse(Ui);
    const url = (await this.outlast.service.start()).temporal?.ui_url;
    if (!url) throw new OutlastError("TEMPORAL_ADDRESS names an existing cluster, which has a web UI of its own.");
    this.log(url);
    return { url };
  }
}
