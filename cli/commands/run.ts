import type { RunView } from "../../lib/client/index.js";
import { RunCommand, textArg, textOrStdin } from "../command.js";
import { faultFlags, faultOptions, followedRunOptions, runFlags } from "../flags/run.js";

export default class Run extends RunCommand {
  static override summary = 'Give an agent a task. `outlast "TASK"` does the same.';
  static override description =
    "Ctrl-C stops the run. Closing the terminal does not: `outlast attach last` comes back to it.";
  static override examples = [
    'outlast run "Make the failing test pass" --allow "npm test"',
    "outlast run - --approve auto --max-cost 5 --detach < task.md",
  ];
  static override args = { task: textArg("What to do") };
  static override flags = { ...runFlags, ...faultFlags };

  async run(): Promise<RunView> {
    const { args, flags } = await this.parse(Run);
    const options = { ...followedRunOptions(flags), ...faultOptions(flags) };
    const run = await this.outlast.runs.start(await textOrStdin(args.task), options);
    return this.follow(run, flags, { skipTask: true });
  }
}
