import { withDecisions } from "../../../lib/graph/decisions/context.js";
import { type Summary as Overview, summaryOf } from "../../../lib/graph/search/summary.js";
import { branchFlag, GraphCommand } from "../../graph-command.js";

export default class Summary extends GraphCommand {
  static override summary = "Describe the repository in about 400 tokens.";
  static override examples = ["outlast graph summary"];
  static override flags = { branch: branchFlag };

  async run(): Promise<Overview> {
    const { flags } = await this.parse(Summary);
    const graph = await this.graph();
    return this.answer(await withDecisions(graph, summaryOf(await graph.view(flags.branch)), flags.branch));
  }
}
