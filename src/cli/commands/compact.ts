import { Args } from "@oclif/core";
import type { RunView } from "../../client/index.js";
import { runArg } from "../command.js";
import { RunCommand } from "../run-command.js";

export default class Compact extends RunCommand {
  static override summary = "Replace the older part of a conversation with a summary.";
  static override examples = ['<%= config.bin %> compact last "Keep the list of failing tests"'];
  static override args = {
    run: runArg,
    note: Args.string({ description: "What the summary should keep.", ignoreStdin: true }),
  };

  async run(): Promise<RunView> {
    const { args } = await this.parse(Compact);
    const asked = await this.outlast.runs.get(args.run);
    const run = await this.outlast.runs.compact(asked.id, args.note);
    if (run.created_at > asked.created_at && run.steps === 0) return this.follow(run, {}, { unattended: "leave" });
    this.log(`Run ${run.id} will compact its history at its next step.`);
    return run;
  }
}
