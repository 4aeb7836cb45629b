import { Args } from "@oclif/core";
import { oneLine } from "#engine";
import { type RunView, UsageError } from "../../lib/client/index.js";
import { OutlastCommand, runArg, textOrStdin } from "../command.js";
import { runLine } from "../render/run.js";

export default class Answer extends OutlastCommand {
  static override summary = "Answer an agent's question. The run goes on.";
  static override usage = "answer RUN [CALL] TEXT";
  static override examples = ['outlast answer last "Use PostgreSQL"'];
  static override args = {
    run: runArg,
    call: Args.string({ description: "Which question, when several are waiting." }),
    text: Args.string({ description: "The answer, or - to read it from stdin." }),
  };

  async run(): Promise<RunView> {
    const { args } = await this.parse(Answer);
    const { runs } = this.outlast;
    const [call, text] = args.text === undefined ? [undefined, args.call] : [args.call, args.text];
    if (text === undefined) throw new UsageError(`Give the answer: \`outlast answer ${args.run} TEXT\`.`);
    const { id, pending_questions } = await runs.get(args.run);
    if (call === undefined && pending_questions.some((pending) => pending.call === text))
      throw new UsageError(
        `${text} names the question. Put the answer after it: \`outlast answer ${id} ${text} TEXT\`.`,
      );

    // Another question may come while the answer is being read.
    const [only] = call === undefined && pending_questions.length === 1 ? pending_questions : [];
    const run = await runs.answer(id, await textOrStdin(text), { call: call ?? only?.call });
    if (only) this.notice(`Answered call ${only.call}: ${oneLine(only.question, 200)}`);
    this.output(run, runLine);
    if (run.status === "paused") this.notice(`It will read this when you run \`outlast resume ${id}\`.`);
    return run;
  }
}
