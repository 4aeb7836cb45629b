import { Flags } from "@oclif/core";
import { printable } from "#engine";
import type { RunView } from "../../../lib/client/index.js";
import { OutlastCommand } from "../../command.js";
import { INTERRUPTED } from "../../exit-codes.js";
import { detachFlag } from "../../flags/run.js";
import { exitCodeOf } from "../../kinds.js";
import { nameArg, rootFlag } from "../../schedule/flags.js";
import { fullName } from "../../schedule/lines.js";

export default class Trigger extends OutlastCommand {
  static override summary = "Run a beat now, and print its note.";
  static override description = "If a beat is at work, this waits for that one. Ctrl-C stops the beat.";
  static override examples = ["outlast schedule trigger nightly"];
  static override args = { name: nameArg };
  static override flags = {
    root: rootFlag,
    detach: detachFlag,
    id: Flags.string({
      description: "Name the beat. The same name again prints its note and starts nothing.",
      helpValue: "NAME",
    }),
  };

  async run(): Promise<RunView> {
    const { args, flags } = await this.parse(Trigger);
    const { schedules, runs } = this.outlast;
    const schedule = await schedules.get(args.name, { root: flags.root });
    const started = await schedules.start(args.name, { id: flags.id, root: schedule.repository });
    if (fullName(schedule) !== args.name) this.notice(`Triggered ${fullName(schedule)}.`);
    if (flags.detach) return this.output(started, ({ id }) => id);
    let stopping: Promise<unknown> | undefined;
    process.once("SIGINT", () => {
      stopping = runs.stop(started.id);
    });
    const beat = await schedules.wait(args.name, started.id);
    await stopping;
    const text = printable(beat.note?.text ?? beat.answer ?? beat.cause ?? "");
    if (beat.answer !== null) this.log(text);
    else this.notice(text);
    process.exitCode = stopping ? INTERRUPTED : exitCodeOf(beat);
    return beat;
  }
}
