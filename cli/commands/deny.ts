import { Flags } from "@oclif/core";
import type { RunView } from "../../lib/client/index.js";
import { callArg, OutlastCommand, runArg } from "../command.js";
import { runLine } from "../render/run.js";

export default class Deny extends OutlastCommand {
  static override summary = "Refuse a waiting call. The run goes on.";
  static override examples = ['outlast deny last --reason "Use the existing helper."'];
  static override args = { run: runArg, call: callArg };
  static override flags = { reason: Flags.string({ description: "Why, for the model to read.", helpValue: "TEXT" }) };

  async run(): Promise<RunView> {
    const { args, flags } = await this.parse(Deny);
    return this.output(await this.outlast.runs.deny(args.run, { call: args.call, note: flags.reason }), runLine);
  }
}
