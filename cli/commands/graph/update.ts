import type { GraphUpdate } from "../../../lib/graph/graph.js";
import { GraphCommand } from "../../graph-command.js";
import { updateLine } from "../../render/graph.js";

export default class Update extends GraphCommand {
  static override summary = "Bring the code graph up to date, as every read does.";
  static override examples = ["<%= config.bin %> graph update"];

  async run(): Promise<GraphUpdate> {
    await this.parse(Update);
    const result = await (await this.graph()).update();
    this.log(updateLine(result));
    return result;
  }
}
