import { Flags } from "@oclif/core";
import type { RunView } from "../../lib/client/index.js";
import { callArg, OutlastCommand, runArg } from "../command.js";
import { approvalLabel } from "../render/approval.js";
import { runLine } from "../render/run.js";

export default class Deny extends OutlastCommand {
  static override summary = "Refuse a waiting call. The run goes on.";
  static override examples = ['outlast deny last --reason "Use the existing helper."'];
  static override args = { run: runArg, call: callArg };
  static override flags = { reason: Flags.string({ description: "Why, for the model to read.", helpValue: "TEXT" }) };

  async run(): Promise<RunView> {
    const { args, flags } = await this.parse(Deny);
    const { runs } = this.outlast;
    const { id } = await runs.get(args.run);
    const asked = await runs.pendingApproval(id, { call: args.call });
    const run = await runs.deny(id, { call: asked.call, note: flags.reason });
    this.notice(`Refused call ${asked.call}: ${approvalLabel(asked)}`);
    return this.output(run, runLine);
  }
}
