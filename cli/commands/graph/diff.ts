import { Args } from "@oclif/core";
import type { GraphDiff } from "../../../lib/graph/model.js";
import { graphDiffText } from "../../../lib/graph/search/changes.js";
import { GraphCommand } from "../../graph-command.js";

export default class Diff extends GraphCommand {
  static override summary = "List the symbols and edges that change from one branch to another.";
  static override examples = ["outlast graph diff main feat/auth"];
  static override args = {
    a: Args.string({ description: "A branch, tag or commit.", required: true }),
    b: Args.string({ description: "Another. Without it, the working tree." }),
  };

  async run(): Promise<GraphDiff> {
    const { args } = await this.parse(Diff);
    return this.output(await (await this.graph()).diff(args.a, args.b), graphDiffText);
  }
}
