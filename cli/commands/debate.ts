import { Flags } from "@oclif/core";
import type { RunView } from "../../lib/client/index.js";
import { RunCommand, textArg, textOrStdin } from "../command.js";
import { runOptions } from "../flags/run.js";
import { judgingFlags, modelFlag } from "../pattern/flags.js";

export default class Debate extends RunCommand {
  static override summary = "Have two agents debate. A judge lists what they still dispute, and names no winner.";
  static override examples = ['outlast debate "Should this service use a queue?" --against gpt'];
  static override args = { topic: textArg("What to debate") };
  static override flags = {
    against: modelFlag("The second speaker."),
    judge: modelFlag("The judge."),
    rounds: Flags.integer({ description: "How often each one speaks. By default, 2.", helpValue: "N" }),
    ...judgingFlags,
  };

  async run(): Promise<RunView> {
    const { args, flags } = await this.parse(Debate);
    const { against, judge, rounds } = flags;
    const subject = await textOrStdin(args.topic);
    const request = { pattern: "debate", subject, against, judge, rounds } as const;
    return this.follow(await this.outlast.patterns.start(request, runOptions(flags)), flags);
  }
}
