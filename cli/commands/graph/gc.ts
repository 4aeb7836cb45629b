import type { GraphCollection } from "../../../lib/graph/graph.js";
import { GraphCommand } from "../../graph-command.js";
import { collectionLine } from "../../render/graph.js";

export default class Gc extends GraphCommand {
  static override summary = "Forget deleted branches and worktrees, and compact the code graph. Decisions stay.";
  static override examples = ["outlast graph gc"];

  async run(): Promise<GraphCollection> {
    await this.parse(Gc);
    return this.output(await (await this.graph()).gc(), collectionLine);
  }
}
