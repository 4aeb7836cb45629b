import { callersOf, type Related } from "../../../lib/graph/search/relations.js";
import { GraphCommand, readingFlags, symbolArg } from "../../graph-command.js";

export default class Callers extends GraphCommand {
  static override summary = "List what calls a function, or imports a file.";
  static override examples = ["outlast graph callers Ledger.post"];
  static override args = { symbol: symbolArg };
  static override flags = readingFlags;

  async run(): Promise<Related[]> {
    const { args, flags } = await this.parse(Callers);
    return this.answer(callersOf(await this.view(flags.branch), args.symbol, flags.budget));
  }
}
