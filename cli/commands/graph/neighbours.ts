import { Flags } from "@oclif/core";
import { EDGE_KINDS } from "../../../lib/graph/model.js";
import type { SourceLocation } from "../../../lib/graph/search/answer.js";
import { neighboursOf, type Related } from "../../../lib/graph/search/relations.js";
import { GraphCommand, readingFlags, symbolArg } from "../../graph-command.js";

export default class Neighbours extends GraphCommand {
  static override summary = "List the edges to and from a symbol or file.";
  static override examples = ["outlast graph neighbours Ledger --relation inherits"];
  static override hiddenAliases = ["graph:neighbors"];
  static override args = { symbol: symbolArg };
  static override flags = {
    ...readingFlags,
    relation: Flags.option({ options: EDGE_KINDS, description: "Only edges of this kind." })(),
  };

  async run(): Promise<Array<SourceLocation & { edges: Related[] }>> {
    const { args, flags } = await this.parse(Neighbours);
    return this.answer(
      neighboursOf(await this.view(flags.branch), args.symbol, flags.budget, { relation: flags.relation }),
    );
  }
}
