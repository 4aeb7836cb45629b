import type { RunView } from "../../lib/client/index.js";
import { OutlastCommand, runArg } from "../command.js";
import { runLine } from "../render/run.js";

export default class Pause extends OutlastCommand {
  static override summary = "Pause a run. The call in hand finishes, and nothing new begins.";
  static override examples = ["outlast pause last"];
  static override args = { run: runArg };

  async run(): Promise<RunView> {
    const { args } = await this.parse(Pause);
    return this.output(await this.outlast.runs.pause(args.run), runLine);
  }
}
