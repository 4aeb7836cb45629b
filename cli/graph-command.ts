import { Graph } from "../lib/graph/graph.js";
import { BaseCommand } from "./base-command.js";

/** A command that needs only the repository's graph, and so is spared loading the client. */
export abstract class GraphCommand extends BaseCommand {
  private opened: Graph | undefined;

  protected async graph(): Promise<Graph> {
    this.opened ??= await Graph.open();
    return this.opened;
  }

  protected override async finally(): Promise<void> {
    this.opened?.close();
  }
}
