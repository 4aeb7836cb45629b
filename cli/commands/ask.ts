import { Args, Flags } from "@oclif/core";
import { type RunView, UsageError } from "../../lib/client/index.js";
import { RunCommand, runArg, textOrStdin } from "../command.js";
import { FAILED } from "../exit-codes.js";
import { asOptions, detachFlag, limitFlags, runFlags } from "../flags/run.js";
import { FollowUpPrompt } from "../turn/follow-ups.js";

export default class Ask extends RunCommand {
  static override summary = "Ask about a run. An agent answers with the run as its memory, and changes nothing.";
  static override examples = ['outlast ask last "Who disagreed, and why?"', "outlast ask last --to opus"];
  static override args = {
    run: runArg,
    question: Args.string({ description: "The question, or - for stdin. Without it, a prompt opens." }),
  };
  static override flags = {
    to: Flags.string({
      aliases: ["model"],
      description: "Who answers: an agent's id or a model. By default, the run's strongest.",
      helpValue: "AGENT",
    }),
    web: Flags.boolean({ allowNo: true, description: "Let it search and read the web. By default, as the run could." }),
    ...limitFlags,
    id: runFlags.id,
    detach: detachFlag,
  };

  async run(): Promise<RunView> {
    const { args, flags } = await this.parse(Ask);
    const { followUps } = this.outlast;
    const ask = { ...asOptions(limitFlags, flags), to: flags.to, web: flags.web, id: flags.id };
    if (args.question === undefined) {
      if (this.jsonEnabled() || flags.detach || flags.id)
        throw new UsageError("--json, --detach and --id need a question.");
      const subject = await followUps.subject(args.run);
      const wentWell = await new FollowUpPrompt(this.outlast, subject.id, { ask }).converse();
      if (!wentWell && !process.stdin.isTTY) process.exitCode = FAILED;
      return subject;
    }
    const run = await followUps.ask(args.run, await textOrStdin(args.question), ask);
    return this.follow(run, flags, { skipTask: true });
  }
}
