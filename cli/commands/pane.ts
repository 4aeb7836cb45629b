import { statSync } from "node:fs";
import { Args, Flags } from "@oclif/core";
import { parseDuration } from "#engine";
import { OutlastError, UsageError } from "../../lib/client/index.js";
import { OutlastCommand } from "../command.js";
import { themeFlag } from "../flags/run.js";
import { FileSource } from "../pane/file-source.js";
import { JournalSource } from "../pane/journal-source.js";
import type { PaneSnapshot, PaneSource } from "../pane/snapshot.js";
import { hasTerminal } from "../render/text.js";

const PIPED_COLUMNS = 80;

export default class Pane extends OutlastCommand {
  static override summary = "Show what a run is doing now: its plan, sub-agents, changed files and background work.";
  static override description =
    "It moves on with the conversation, and with no RUN, to each run started from this folder. In a pipe it prints one frame.";
  static override examples = ["outlast pane", "outlast pane last --json > now.json"];
  static override args = {
    run: Args.string({ description: "An id, a prefix of one, `last`, or a file from --json." }),
  };
  static override flags = {
    theme: themeFlag,
    every: Flags.string({ description: "The time between frames.", default: "0.2", helpValue: "SECONDS" }),
  };

  async run(): Promise<PaneSnapshot> {
    const { args, flags } = await this.parse(Pane);
    const everyMs = parseDuration(flags.every) ?? 0;
    if (!(everyMs >= 20 && everyMs <= 60_000))
      throw new UsageError(`--every: must be from 0.02 to 60 seconds, not "${flags.every}".`);
    const isLive = hasTerminal() && !this.jsonEnabled();
    const source = await this.sourceFor(args.run, isLive);
    const snapshot = await source.read();
    if (this.jsonEnabled()) return snapshot;

    const { showPane, paneText } = await import("../pane/viewer.js");
    if (isLive) await showPane(source, flags.theme || this.setting("OUTLAST_THEME"), everyMs);
    else this.log(paneText(snapshot, process.stdout.columns || PIPED_COLUMNS));
    return snapshot;
  }

  /** A run wins over a file of the same name, which `./` before it picks. */
  private async sourceFor(name: string | undefined, isLive: boolean): Promise<PaneSource> {
    try {
      return new JournalSource(this.outlast, name === undefined ? name : await this.outlast.runs.get(name), !isLive);
    } catch (error) {
      if (!name || !(error instanceof OutlastError)) throw error;
      if (statSync(name, { throwIfNoEntry: false })?.isFile()) return new FileSource(name);
      throw /^[./]|\.json$/.test(name) ? new UsageError(`There is no file ${name}.`) : error;
    }
  }
}
