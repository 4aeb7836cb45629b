import { Flags } from "@oclif/core";
import type { RunView } from "../../lib/client/index.js";
import { callArg, OutlastCommand, runArg } from "../command.js";
import { approvalLabel } from "../render/approval.js";
import { runLine } from "../render/run.js";

export default class Approve extends OutlastCommand {
  static override summary = "Let a waiting call run.";
  static override examples = ["outlast approve last 3.1"];
  static override args = { run: runArg, call: callArg };
  static override flags = {
    note: Flags.string({ description: "Something for the model to read with the result.", helpValue: "TEXT" }),
    digest: Flags.string({
      description: "Of the preview that you read, as `show` gives it. Needed once a call's preview has changed.",
      helpValue: "HASH",
    }),
  };

  async run(): Promise<RunView> {
    const { args, flags } = await this.parse(Approve);
    const { runs } = this.outlast;
    const { id } = await runs.get(args.run);
    const asked = await runs.pendingApproval(id, { call: args.call, digest: flags.digest });
    const run = await runs.approve(id, { call: asked.call, note: flags.note, digest: flags.digest });
    this.notice(`Approved call ${asked.call}: ${approvalLabel(asked)}`);
    return this.output(run, runLine);
  }
}
