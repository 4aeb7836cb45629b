import { hasEnded } from "#engine";
import type { RunView } from "../../lib/client/index.js";
import { OutlastCommand, runArg, textArg, textOrStdin } from "../command.js";
import { attachFlag } from "../flags/run.js";
import { pendingHint } from "../render/approval.js";
import { runLine } from "../render/run.js";

export default class Send extends OutlastCommand {
  static override summary = "Tell an agent something. It reads it at its next step, or when it is resumed.";
  static override examples = ['outlast send last "Leave the migrations alone"'];
  static override args = { run: runArg, text: textArg("What to say") };
  static override flags = { attach: attachFlag };

  async run(): Promise<RunView> {
    const { args, flags } = await this.parse(Send);
    const run = await this.outlast.runs.send(args.run, await textOrStdin(args.text), { attach: flags.attach });
    this.log(runLine(run, this.paint));
    if (hasEnded(run)) this.notice(`It will read this when you run \`outlast resume ${run.id}\`.`);
    else if (run.status !== "running") this.notice(`The run is ${run.status}. It will read this when it carries on.`);
    for (const pending of run.pending_questions) this.notice(`Its question stands. ${pendingHint(run.id, pending)}`);
    return run;
  }
}
