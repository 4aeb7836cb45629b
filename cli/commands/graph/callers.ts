import { callersOf, type Related } from "../../../lib/graph/search/relations.js";
import { readingFlags, symbolArg } from "../../flags/graph.js";
import { GraphCommand } from "../../graph-command.js";

export default class Callers extends GraphCommand {
  static override summary = "List what calls a function, or imports a file.";
  static override examples = ["<%= config.bin %> graph callers Ledger.post"];
  static override args = { symbol: symbolArg };
  static override flags = readingFlags;

  async run(): Promise<Related[]> {
    const { args, flags } = await this.parse(Callers);
    const view = await (await this.graph()).view(flags.branch);
    const { text, data } = callersOf(view, args.symbol, flags.budget);
    this.log(text);
    return data;
  }
}
