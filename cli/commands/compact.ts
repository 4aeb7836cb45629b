import { Args, Flags } from "@oclif/core";
import type { RunView } from "../../lib/client/index.js";
import { RunCommand, runArg } from "../command.js";
import { detachFlag } from "../flags/run.js";

export default class Compact extends RunCommand {
  static override summary = "Replace the older part of a conversation with a summary.";
  static override examples = ['outlast compact last "Keep the list of failing tests"'];
  static override args = {
    run: runArg,
    note: Args.string({ description: "What the summary should keep." }),
  };
  static override flags = {
    detach: detachFlag,
    id: Flags.string({
      description: "Name the turn that compacts. It is refused while another turn is open.",
      helpValue: "NAME",
    }),
  };

  async run(): Promise<RunView> {
    const { args, flags } = await this.parse(Compact);
    const { runs } = this.outlast;
    const named = await runs.get(args.run);
    const last = (await runs.turns(named.conversation)).at(-1) ?? named;
    const run = await runs.compact(named.id, args.note, { id: flags.id });
    // An idle conversation is compacted by a new turn, and an active one by its current turn.
    if (run.id !== last.id || flags.id || flags.detach) return this.follow(run, flags, { unattended: "leave" });
    this.log(`Run ${run.id} will compact its history at its next step.`);
    return run;
  }
}
