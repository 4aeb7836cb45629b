import { accessSync, constants, mkdirSync } from "node:fs";
import { messageOf, UsageError } from "#engine";
import type { RunView } from "../../lib/client/index.js";
import { type FollowFlags, RunCommand } from "../command.js";
import { INTERRUPTED } from "../exit-codes.js";
import { hasTerminal } from "../render/text.js";

type WatchFlags = FollowFlags & { dashboard?: boolean };

/** `fleet` and `sweep`, which have a dashboard, and can export a run, or remove it, when it halts. */
export abstract class FleetCommand extends RunCommand {
  private readonly began = Date.now();

  /** So that a bad folder is found before the run has spent anything. */
  protected requireWritable(flag: string, folder: string | undefined): void {
    if (folder === undefined) return;
    try {
      mkdirSync(folder, { recursive: true });
      accessSync(folder, constants.W_OK);
    } catch (error) {
      throw new UsageError(`${flag}: "${folder}" is not a folder that can be written (${messageOf(error)}).`);
    }
  }

  protected requireTerminal({ dashboard }: WatchFlags): void {
    if (dashboard && !hasTerminal()) throw new UsageError("--dashboard needs a terminal. Leave it out in a pipe.");
  }

  /** As `follow`, or on the dashboard. Once that is closed, what is left of the run is shown as a transcript. */
  protected async watch(started: RunView, flags: WatchFlags, { skipPast = false } = {}): Promise<RunView> {
    if (!flags.dashboard) return this.follow(started, flags, { skipPast });
    const { showDashboard } = await import("./dashboard-screen.js");
    const seen = await showDashboard(this.outlast, started, this.setting("OUTLAST_THEME"));
    const run = await this.follow(seen.run, {}, { skipPast: true });
    if (seen.isStopping) process.exitCode = INTERRUPTED;
    return run;
  }

  /** What `--runs-dir` does. Returns the new folder. */
  protected async save({ id }: RunView, parent: string): Promise<string> {
    const folder = await this.outlast.records.exportUnder(id, parent);
    this.notice(`Saved in ${folder}`);
    return folder;
  }

  /** What `--no-save` does. */
  protected async discard({ id, created_at }: RunView): Promise<void> {
    // `--id` may have named an earlier run, which is not this command's to remove.
    if (Date.parse(created_at) < this.began) return;
    const { runs, records, followUps } = this.outlast;
    const { kind, status } = await runs.get(id);
    if (status === "paused")
      return this.notice(`The ${kind} is only paused, so it is kept. \`outlast rm ${id}\` removes it.`);
    // At a limit, the agents' turns are still open.
    for (const open of [{ id }, ...(await followUps.list(id))]) await runs.stop(open.id);
    await records.remove(id);
    if (status !== "completed") this.notice("The run was removed, as --no-save asks, so it cannot be resumed.");
  }
}
