import { Args, Flags } from "@oclif/core";
import { UsageError } from "../../lib/client/index.js";
import { OutlastCommand } from "../command.js";
import { complete, SCRIPTS } from "../completion.js";

const SHELLS = Object.keys(SCRIPTS).join(", ");

export default class Completion extends OutlastCommand {
  static override summary = "Print the script that completes commands, flags and run ids in your shell.";
  static override examples = [
    'eval "$(outlast completion bash)"',
    "outlast completion fish > ~/.config/fish/completions/outlast.fish",
  ];
  static override enableJsonFlag = false;
  static override strict = false;
  static override args = { shell: Args.string({ description: `One of ${SHELLS}.` }) };
  static override flags = { after: Flags.boolean({ hidden: true }) };

  async run(): Promise<void> {
    const { args, flags } = await this.parse(Completion);
    if (flags.after) {
      const { commands, topics } = this.config;
      const words = this.argv.slice(this.argv.indexOf("--") + 1);
      for (const line of await complete(words, { commands, topics, outlast: this.outlast })) this.log(line);
      return;
    }
    const [, script] = Object.entries(SCRIPTS).find(([shell]) => shell === args.shell) ?? [];
    if (!script) throw new UsageError(`Name your shell: one of ${SHELLS}.`);
    this.log(script);
  }
}
