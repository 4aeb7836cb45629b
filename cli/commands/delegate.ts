import { Flags } from "@oclif/core";
import type { RunView } from "../../lib/client/index.js";
import { RunCommand, runArg, textArg, textOrStdin } from "../command.js";
import { detachFlag } from "../flags/run.js";

export default class Delegate extends RunCommand {
  static override summary =
    "Start a sub-agent under a turn that is at work, and tell the turn its answer if it still is.";
  static override description =
    "It has the turn's folders, sandbox and budget, and is stopped with it. It only reads, unless the turn has --subagent-writes.";
  static override examples = ['outlast delegate last "Find every caller of parseDate"'];
  static override args = { run: runArg, task: textArg("What to do") };
  static override flags = {
    detach: detachFlag,
    id: Flags.string({
      description: "Name it RUN/NAME. The same name again attaches to it and starts nothing.",
      helpValue: "NAME",
    }),
  };

  async run(): Promise<RunView> {
    const { args, flags } = await this.parse(Delegate);
    const child = await this.outlast.runs.delegate(args.run, await textOrStdin(args.task), { id: flags.id });
    return this.follow(child, flags, { skipTask: true });
  }
}
