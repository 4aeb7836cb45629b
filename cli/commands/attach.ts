import type { RunView } from "../../lib/client/index.js";
import { RunCommand, runArg } from "../command.js";
import { transcriptFlags } from "../flags/run.js";

export default class Attach extends RunCommand {
  static override summary = "Follow a run and answer its approvals. Ctrl-C stops it.";
  static override examples = ["outlast attach last"];
  static override args = { run: runArg };
  static override flags = transcriptFlags;

  async run(): Promise<RunView> {
    const { args, flags } = await this.parse(Attach);
    return this.follow(await this.outlast.runs.get(args.run), flags, { unattended: "leave" });
  }
}
