import { Flags } from "@oclif/core";
import type { RunView } from "../../lib/client/index.js";
import { RunCommand, textArg, textOrStdin } from "../command.js";
import { gateTimeoutFlag, protectFlag } from "../flags/gate.js";
import { faultFlags, faultOptions, followedRunOptions } from "../flags/run.js";
import { workingFlags } from "../pattern/flags.js";

export default class Until extends RunCommand {
  static override summary = "Attempt a goal until a command succeeds. Exits with 1 if it never does.";
  static override description =
    "The gate runs first, so a goal that is met already costs nothing. Each attempt is given the gate's last output. With neither --gate nor --condition, a model checks the goal.";
  static override examples = ['outlast until "Make the tests green" --gate "npm test" --approve auto'];
  static override args = { goal: textArg("What to achieve") };
  static override flags = {
    gate: Flags.string({ description: "The command that must exit with 0.", helpValue: "CMD" }),
    "gate-timeout": gateTimeoutFlag,
    condition: Flags.string({ description: "What a model with no history must find true.", helpValue: "TEXT" }),
    "max-iter": Flags.integer({ description: "The most attempts. By default, 5.", helpValue: "N" }),
    protect: protectFlag,
    ...workingFlags,
    ...faultFlags,
  };

  async run(): Promise<RunView> {
    const { args, flags } = await this.parse(Until);
    const { gate, condition, protect, "max-iter": maxIter, "gate-timeout": gateTimeout } = flags;
    const subject = await textOrStdin(args.goal);
    const request = { pattern: "until", subject, gate, condition, maxIter, gateTimeout, protect } as const;
    const options = { ...followedRunOptions(flags), ...faultOptions(flags) };
    return this.follow(await this.outlast.patterns.start(request, options), flags);
  }
}
