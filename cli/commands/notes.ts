import { Args, Flags } from "@oclif/core";
import type { Note } from "../../lib/client/index.js";
import { OutlastCommand } from "../command.js";
import { noteList } from "../schedule/lines.js";

export default class Notes extends OutlastCommand {
  static override summary = "Read the notes that beats have left.";
  static override examples = ["outlast notes nightly --news --limit 5"];
  static override args = { schedule: Args.string({ description: "Only this schedule's." }) };
  static override flags = {
    here: Flags.boolean({ description: "Only the notes about this folder." }),
    root: Flags.string({ description: "Only the notes about this repository.", helpValue: "DIR" }),
    news: Flags.boolean({ description: "Leave out the beats that found nothing." }),
    limit: Flags.integer({ description: "The latest so many.", min: 1, default: 200, helpValue: "N" }),
  };

  async run(): Promise<Note[]> {
    const { args, flags } = await this.parse(Notes);
    const { here, root, limit } = flags;
    const notes = await this.outlast.notes.list({ schedule: args.schedule, here, root, limit, quiet: !flags.news });
    if (notes.length > 0) this.log(noteList(notes, this.paint));
    else this.logToStderr("No notes. Each beat of a schedule leaves one: see `outlast schedule ls`.");
    return notes;
  }
}
