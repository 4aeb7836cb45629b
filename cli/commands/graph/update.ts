import type { GraphUpdate } from "../../../lib/graph/graph.js";
import { GraphCommand } from "../../graph-command.js";
import { updateLine } from "../../render/graph.js";

export default class Update extends GraphCommand {
  static override summary = "Bring the code graph up to date, as every read does.";
  static override examples = ["outlast graph update"];

  async run(): Promise<GraphUpdate> {
    await this.parse(Update);
    return this.output(await (await this.graph()).update(), updateLine);
  }
}
