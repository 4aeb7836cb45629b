import { Flags } from "@oclif/core";
import { printable, UsageError } from "#engine";
import type { Trajectory } from "../../lib/client/index.js";
import { OutlastCommand, runArg } from "../command.js";

export default class Export extends OutlastCommand {
  static override summary = "Write a run and all under it as JSONL and Markdown, or as an ATIF trajectory.";
  static override examples = [
    "outlast export last --out record",
    "outlast export last --format atif > trajectory.json",
  ];
  static override args = { run: runArg };
  static override flags = {
    out: Flags.string({ description: "A new or empty folder. Needed unless there is a --format.", helpValue: "DIR" }),
    format: Flags.option({
      description: "Print Harbor's trajectory format, or with --out add it as trajectory.json.",
      options: ["atif"] as const,
    })(),
  };

  async run(): Promise<{ id: string; files: string[] } | Trajectory> {
    const { args, flags } = await this.parse(Export);
    const { records } = this.outlast;
    const { out, format } = flags;
    if (out !== undefined)
      return this.output(await records.export(args.run, out, { format }), ({ files }) => printable(files.join("\n")));
    if (!format) throw new UsageError("Name a folder with --out, or print a trajectory with --format atif.");
    return this.output(await records.trajectory(args.run), printableJson);
  }
}

/** JSON leaves some characters raw that a terminal acts on. Escaped, they parse to the same text. */
function printableJson(value: unknown): string {
  return JSON.stringify(value, null, 2).replace(/[^\n -~]/g, (char) =>
    printable(char) === char ? char : `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
