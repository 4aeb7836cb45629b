import { Args } from "@oclif/core";
import { pathBetween, type Related } from "../../../lib/graph/search/relations.js";
import { FAILED } from "../../exit-codes.js";
import { GraphCommand, readingFlags, symbolArg } from "../../graph-command.js";

export default class Path extends GraphCommand {
  static override summary = "Show the shortest chain of edges from one symbol to another.";
  static override description = "It exits with 1 if there is none.";
  static override examples = ["outlast graph path main Ledger.post"];
  static override args = {
    from: symbolArg,
    to: Args.string({ description: "Another.", required: true }),
  };
  static override flags = readingFlags;

  async run(): Promise<{ path: Related[] | null }> {
    const { args, flags } = await this.parse(Path);
    const path = this.answer(pathBetween(await this.view(flags.branch), args.from, args.to, flags.budget));
    if (!path) process.exitCode = FAILED;
    return { path };
  }
}
