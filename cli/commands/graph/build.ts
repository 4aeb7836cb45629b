import type { GraphUpdate } from "../../../lib/graph/graph.js";
import { GraphCommand } from "../../graph-command.js";
import { updateLine } from "../../render/graph.js";

export default class Build extends GraphCommand {
  static override summary = "Build the code graph again from nothing. Decisions stay.";
  static override examples = ["outlast graph build"];

  async run(): Promise<GraphUpdate> {
    await this.parse(Build);
    return this.output(await (await this.graph()).build(), updateLine);
  }
}
