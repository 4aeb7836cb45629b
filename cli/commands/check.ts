import type { RunView } from "../../lib/client/index.js";
import { RunCommand, textArg, textOrStdin } from "../command.js";
import { runOptions } from "../flags/run.js";
import { judgingFlags } from "../pattern/flags.js";

export default class Check extends RunCommand {
  static override summary = "Have an agent find out whether something is true. Exits with 0 only for a plain YES.";
  static override examples = ['outlast check "Every exported function has a test"'];
  static override args = { condition: textArg("What should be true") };
  static override flags = judgingFlags;

  async run(): Promise<RunView> {
    const { args, flags } = await this.parse(Check);
    const subject = await textOrStdin(args.condition);
    const request = { pattern: "check", subject } as const;
    return this.follow(await this.outlast.patterns.start(request, runOptions(flags)), flags);
  }
}
