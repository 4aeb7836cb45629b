import { accessSync, constants, mkdirSync } from "node:fs";
import type { RunView } from "../client/index.js";
import { messageOf, UsageError } from "../core/errors.js";
import { RunCommand } from "./run-command.js";

/** `fleet` and `sweep`, which can export a run, or remove it, when it halts. */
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

  /** What `--runs-dir` does. Gives the new folder. */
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
