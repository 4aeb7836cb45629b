import { withDecisions } from "../../../lib/graph/decisions/context.js";
import { type Summary as Overview, summaryOf } from "../../../lib/graph/search/summary.js";
import { branchFlag } from "../../flags/graph.js";
import { GraphCommand } from "../../graph-command.js";

export default class Summary extends GraphCommand {
  static override summary = "Describe the repository in about 400 tokens.";
  static override examples = ["<%= config.bin %> graph summary"];
  static override flags = { branch: branchFlag };

  async run(): Promise<Overview> {
    const { flags } = await this.parse(Summary);
    const graph = await this.graph();
    const { text, data } = await withDecisions(graph, summaryOf(await graph.view(flags.branch)), flags.branch);
    this.log(text);
    return data;
  }
}
