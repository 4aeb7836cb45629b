import { Args } from "@oclif/core";
import { pathBetween, type Related } from "../../../lib/graph/search/relations.js";
import { FAILED } from "../../exit-codes.js";
import { readingFlags, symbolArg } from "../../flags/graph.js";
import { GraphCommand } from "../../graph-command.js";

export default class Path extends GraphCommand {
  static override summary = "Show the shortest chain of edges from one symbol to another.";
  static override description = "It exits with 1 if there is none.";
  static override examples = ["<%= config.bin %> graph path main Ledger.post"];
  static override args = {
    from: symbolArg,
    to: Args.string({ description: "Another.", required: true, ignoreStdin: true }),
  };
  static override flags = readingFlags;

  async run(): Promise<{ path: Related[] | null }> {
    const { args, flags } = await this.parse(Path);
    const view = await (await this.graph()).view(flags.branch);
    const { text, data } = pathBetween(view, args.from, args.to, flags.budget);
    if (!data) process.exitCode = FAILED;
    this.log(text);
    return { path: data };
  }
}
