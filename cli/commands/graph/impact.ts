import { Flags } from "@oclif/core";
import { MAX_WALK_DEPTH } from "../../../lib/graph/search/answer.js";
import { impactOf, type Related } from "../../../lib/graph/search/relations.js";
import { GraphCommand, readingFlags, symbolArg } from "../../graph-command.js";

export default class Impact extends GraphCommand {
  static override summary = "List what a change to a symbol or file can reach, nearest first.";
  static override examples = ["outlast graph impact src/ledger.py --depth 2"];
  static override args = { symbol: symbolArg };
  static override flags = {
    ...readingFlags,
    depth: Flags.integer({ description: "How many uses in a row to follow.", min: 1, max: MAX_WALK_DEPTH, default: 3 }),
  };

  async run(): Promise<Related[]> {
    const { args, flags } = await this.parse(Impact);
    return this.answer(impactOf(await this.view(flags.branch), args.symbol, flags.depth, flags.budget));
  }
}
