import { Args, Flags } from "@oclif/core";
import type { RunView } from "../../lib/client/index.js";
import { RunCommand, textOrStdin } from "../command.js";
import { runOptions } from "../flags/run.js";
import { judgingFlags } from "../pattern/flags.js";

export default class Review extends RunCommand {
  static override summary = "Have an agent review the local diff, or anything else. Exits with 0 only for APPROVE.";
  static override examples = ["outlast review --base main", "outlast review src/auth.ts"];
  static override args = {
    subject: Args.string({
      description: "Text, a file's name, or - for stdin. By default, all that is not committed.",
    }),
  };
  static override flags = {
    base: Flags.string({ description: "Also review the commits since this branch was left.", helpValue: "REF" }),
    ...judgingFlags,
  };

  async run(): Promise<RunView> {
    const { args, flags } = await this.parse(Review);
    const subject = args.subject && (await textOrStdin(args.subject));
    const request = { pattern: "review", subject, base: flags.base } as const;
    return this.follow(await this.outlast.patterns.start(request, runOptions(flags)), flags);
  }
}
