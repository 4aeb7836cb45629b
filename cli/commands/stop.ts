import type { RunView } from "../../lib/client/index.js";
import { OutlastCommand, runArg } from "../command.js";
import { runLine } from "../render/run.js";

export default class Stop extends OutlastCommand {
  static override summary = "Stop a run and everything it started.";
  static override examples = ["outlast stop last"];
  static override args = { run: runArg };

  async run(): Promise<RunView> {
    const { args } = await this.parse(Stop);
    return this.output(await this.outlast.runs.stop(args.run), runLine);
  }
}
