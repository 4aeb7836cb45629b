import { Flags } from "@oclif/core";
import { given, parseOptions, runOptionsSchema } from "#engine";
import { vaultAccess } from "../../lib/client/spec.js";
import { OutlastCommand } from "../command.js";
import { REPEATED, runOptions, serverFlags } from "../flags/run.js";

export default class Acp extends OutlastCommand {
  static override summary = "Be an editor's agent, over the Agent Client Protocol.";
  static override description =
    "The editor starts this and talks to it on stdin and stdout. Closing the editor stops no run, and loading the conversation replays it.";
  static override examples = ['outlast acp --model sonnet --allow "npm test"'];
  static override enableJsonFlag = false;
  static override flags = {
    ...serverFlags,
    root: Flags.string({
      ...REPEATED,
      delimiter: ",",
      description: "Folders to open beside the one that the editor names.",
      helpValue: "A,B",
    }),
    terminal: Flags.boolean({
      allowNo: true,
      default: true,
      description: "Run the commands that you approve in the editor's terminal, which is not confined (the default).",
    }),
  };

  async run(): Promise<void> {
    const { flags } = await this.parse(Acp);
    const defaults = given(runOptions(flags));
    const typed = given(parseOptions(runOptionsSchema, defaults));
    if (typed.pii || typed.piiNer) vaultAccess({ ...this.outlast.catalog.defaults(), ...typed }, defaults);
    const [{ serveEditor }, { stdio }] = await Promise.all([import("../acp/agent.js"), import("../acp/stdio.js")]);
    if (process.stdin.isTTY) this.notice("Waiting for an editor on stdin. Ctrl-D leaves.");
    await serveEditor(stdio(), {
      version: this.config.version,
      env: this.variables,
      defaults,
      terminal: flags.terminal,
      warn: (text) => this.notice(text),
    });
  }
}
