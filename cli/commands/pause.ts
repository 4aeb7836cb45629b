import type { RunView } from "../../lib/client/index.js";
import { OutlastCommand, runArg } from "../command.js";
import { runLine } from "../render/run.js";

export default class Pause extends OutlastCommand {
  static override summary = "Pause a run. The call in hand finishes, and nothing new begins.";
  static override examples = ["<%= config.bin %> pause last"];
  static override args = { run: runArg };

  async run(): Promise<RunView> {
    const { args } = await this.parse(Pause);
    const run = await this.outlast.runs.pause(args.run);
    this.log(runLine(run, this.paint));
    return run;
  }
}
