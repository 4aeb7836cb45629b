import type { RunView } from "../../lib/client/index.js";
import { printAnswer } from "../attach.js";
import { OutlastCommand, runArg } from "../command.js";
import { exitCodeOf } from "../kinds.js";
import { approvalHeading, pendingHint, questionText } from "../render/approval.js";

export default class Wait extends OutlastCommand {
  static override summary = "Wait until a run ends, pauses or needs you, and print its answer.";
  static override examples = ["outlast wait last --json"];
  static override args = { run: runArg };

  async run(): Promise<RunView> {
    const { args } = await this.parse(Wait);
    const run = await this.outlast.runs.wait(args.run);
    if (!this.jsonEnabled()) printAnswer(run);
    if (run.cause) this.notice(run.cause);
    for (const pending of run.pending_approvals)
      this.notice(`${approvalHeading(pending)}:\n${pending.preview.trimEnd()}\n${pendingHint(run.id, pending)}`);
    for (const pending of run.pending_questions)
      this.notice(`The agent asks: ${questionText(pending)}\n${pendingHint(run.id, pending)}`);
    process.exitCode = exitCodeOf(run);
    return run;
  }
}
