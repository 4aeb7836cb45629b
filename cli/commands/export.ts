import { Flags } from "@oclif/core";
import { printable } from "#engine";
import { OutlastCommand, runArg } from "../command.js";

export default class Export extends OutlastCommand {
  static override summary = "Write a run and all under it as JSONL and Markdown.";
  static override examples = ["outlast export last --out record"];
  static override args = { run: runArg };
  static override flags = {
    out: Flags.string({ description: "A new or empty folder.", helpValue: "DIR", required: true }),
  };

  async run(): Promise<{ id: string; files: string[] }> {
    const { args, flags } = await this.parse(Export);
    return this.output(await this.outlast.records.export(args.run, flags.out), ({ files }) =>
      printable(files.join("\n")),
    );
  }
}
