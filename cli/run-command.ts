import type { RunView } from "../lib/client/index.js";
import { type AttachOptions, attach } from "./attach.js";
import { OutlastCommand } from "./command.js";
import type { ScreenOptions } from "./render/screen.js";

export type FollowFlags = Pick<ScreenOptions, "full" | "plain"> & { detach?: boolean };

/** A command that starts or continues a run. */
export abstract class RunCommand extends OutlastCommand {
  /** Shows the run until it halts. With `--detach`, it only prints the id. */
  protected async follow(
    run: RunView,
    { detach, full, plain }: FollowFlags,
    options: AttachOptions = {},
  ): Promise<RunView> {
    if (detach) return this.output(run, ({ id }) => id);
    return attach(this.outlast, run, { quiet: this.jsonEnabled(), full, plain, ...options });
  }
}
