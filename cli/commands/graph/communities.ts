import { Args } from "@oclif/core";
import type { Community } from "../../../lib/graph/search/communities.js";
import { communityListing } from "../../../lib/graph/search/summary.js";
import { readingFlags } from "../../flags/graph.js";
import { GraphCommand } from "../../graph-command.js";

export default class Communities extends GraphCommand {
  static override summary = "List the groups of files that work closely together, or the files of one.";
  static override examples = ["<%= config.bin %> graph communities", "<%= config.bin %> graph communities Ledger.post"];
  static override args = {
    which: Args.string({ description: "A community's number, or a symbol or file in it.", ignoreStdin: true }),
  };
  static override flags = readingFlags;

  async run(): Promise<Community[]> {
    const { args, flags } = await this.parse(Communities);
    const view = await (await this.graph()).view(flags.branch);
    const { text, data } = communityListing(view, args.which, flags.budget);
    this.log(text);
    return data;
  }
}
