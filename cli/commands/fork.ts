import { Args, Flags } from "@oclif/core";
import type { RunView } from "../../lib/client/index.js";
import { RunCommand, runArg, textOrStdin } from "../command.js";
import { asOptions, changeFlags, detachFlag, faultFlags, faultOptions, runFlags } from "../flags/run.js";

export default class Fork extends RunCommand {
  static override summary =
    "Continue from a step of a run, in a new worktree or folder with the files as they were then.";
  static override description = "It keeps the run's settings, except its faults and those given here.";
  static override examples = [
    'outlast fork last --at 12 "Use a queue instead" --to ../queue',
    "outlast fork last --at 0 --model gpt",
    "outlast fork last --at 3 --fault lost-result",
  ];
  static override args = {
    run: runArg,
    prompt: Args.string({ description: "What to say after that step, or - to read it from stdin." }),
  };
  static override flags = {
    at: Flags.integer({
      description: "The last step to keep, or an until's last attempt. 0 keeps only the task. By default, all.",
      helpValue: "STEP",
    }),
    to: Flags.string({ description: "A new or empty folder for the files.", helpValue: "DIR" }),
    setup: runFlags.setup,
    ...changeFlags,
    ...faultFlags,
    detach: detachFlag,
    id: runFlags.id,
  };

  async run(): Promise<RunView> {
    const { args, flags } = await this.parse(Fork);
    const { at, to, id, setup } = flags;
    const prompt = args.prompt && (await textOrStdin(args.prompt));
    const run = await this.outlast.changes.fork(args.run, {
      ...asOptions(changeFlags, flags),
      ...faultOptions(flags),
      at,
      to,
      id,
      setup,
      prompt,
    });
    return this.follow(run, flags, { skipTask: true });
  }
}
