import type { RunView } from "../lib/client/index.js";
import { type AttachOptions, attach } from "./attach.js";
import { OutlastCommand } from "./command.js";

/** A command that starts or continues a run. */
export abstract class RunCommand extends OutlastCommand {
  /** Shows the run until it halts. With `--detach`, it only prints the id. */
  protected async follow(
    run: RunView,
    { detach, full, plain }: { detach?: boolean; full?: boolean; plain?: boolean },
    options: AttachOptions = {},
  ): Promise<RunView> {
    if (!detach) return attach(this.outlast, run, { quiet: this.jsonEnabled(), full, plain, ...options });
    this.log(run.id);
    return run;
  }
}
