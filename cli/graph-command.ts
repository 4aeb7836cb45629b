import { Args, Flags } from "@oclif/core";
import { Graph } from "../lib/graph/graph.js";
import type { GraphView } from "../lib/graph/model.js";
import { DEFAULT_BUDGET, MIN_BUDGET } from "../lib/graph/search/answer.js";
import { BaseCommand } from "./base-command.js";

export const branchFlag = Flags.string({ description: "A branch, tag or commit, in place of the working tree." });

/** A command that needs only the repository's graph, and so does not load the client. */
export abstract class GraphCommand extends BaseCommand {
  private opened: Graph | undefined;

  protected async graph(): Promise<Graph> {
    this.opened ??= await Graph.open();
    return this.opened;
  }

  protected async view(branch: string | undefined): Promise<GraphView> {
    return (await this.graph()).view(branch);
  }

  /** Prints a query's text, and returns its data for `--json`. */
  protected answer<Data>({ text, data }: { text: string; data: Data }): Data {
    this.log(text);
    return data;
  }

  protected override async finally(): Promise<void> {
    this.opened?.close();
  }
}

export const readingFlags = {
  branch: branchFlag,
  budget: Flags.integer({
    description: "The most tokens to print.",
    helpValue: "TOKENS",
    min: MIN_BUDGET,
    default: DEFAULT_BUDGET,
  }),
};

export const symbolArg = Args.string({
  description: "A name, Class.method, path::name, path:line or a file.",
  required: true,
});
