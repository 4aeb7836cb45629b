import { Args } from "@oclif/core";
import type { Community } from "../../../lib/graph/search/communities.js";
import { communityListing } from "../../../lib/graph/search/summary.js";
import { GraphCommand, readingFlags } from "../../graph-command.js";

export default class Communities extends GraphCommand {
  static override summary = "List the groups of files that work closely together, or the files of one.";
  static override examples = ["outlast graph communities", "outlast graph communities Ledger.post"];
  static override args = {
    which: Args.string({ description: "A community's number, or a symbol or file in it." }),
  };
  static override flags = readingFlags;

  async run(): Promise<Community[]> {
    const { args, flags } = await this.parse(Communities);
    return this.answer(communityListing(await this.view(flags.branch), args.which, flags.budget));
  }
}
