import type { GraphStatus } from "../../../lib/graph/graph.js";
import { GraphCommand } from "../../graph-command.js";
import { statusLines } from "../../render/graph.js";

export default class Status extends GraphCommand {
  static override summary = "Show the code graph's size, each branch's delta, and the files with problems.";
  static override examples = ["outlast graph status"];

  async run(): Promise<GraphStatus> {
    await this.parse(Status);
    return this.output(await (await this.graph()).status(), statusLines);
  }
}
