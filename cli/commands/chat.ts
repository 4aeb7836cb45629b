import { Flags } from "@oclif/core";
import { oneLine, UsageError } from "#engine";
import { OutlastCommand } from "../command.js";
import { REPEATED, runFlags, runOptions, themeFlag, without } from "../flags/run.js";
import { kernelList } from "../render/lists.js";
import { hasTerminal } from "../render/text.js";

export default class Chat extends OutlastCommand {
  static override enableJsonFlag = false;
  static override strict = false;
  static override summary = "Work with an agent in the terminal. `outlast` alone does the same.";
  static override description =
    "Esc stops a turn. Closing the terminal does not: `outlast --resume last` comes back to it.";
  static override examples = ["outlast", 'outlast --model sonnet --allow "npm test"', "outlast --resume last"];
  static override flags = {
    ...without(runFlags, "detach"),
    attach: Flags.string({
      ...REPEATED,
      description: "Join the live Python kernel of this name, or send this file with the first message.",
      helpValue: "NAME|PATH",
    }),
    plan: Flags.boolean({ description: "Begin in plan mode, where the agent only reads." }),
    python: Flags.boolean({ description: "Start at a Python prompt, on a kernel whose variables the agent can read." }),
    "agent-proxy": Flags.boolean({ description: "As --python, with `agent` there to watch this agent." }),
    kernels: Flags.boolean({ description: "List the live Python kernels, and exit." }),
    theme: themeFlag,
  };

  async run(): Promise<void> {
    const { flags, argv } = await this.parse(Chat);
    if (argv.length > 0)
      throw new UsageError(
        `The chat takes only flags, not "${oneLine(argv.join(" "), 80)}". Name a command before its flags, or give one task with \`outlast run TASK\`.`,
      );
    if (flags.kernels) return this.log(kernelList(this.outlast.kernels.list()));
    if (!hasTerminal()) throw new UsageError("The chat needs a terminal. `outlast run TASK` works without one.");
    const { runChat } = await import("../chat/start.js");
    await runChat({
      variables: this.variables,
      options: runOptions(flags),
      theme: flags.theme || this.setting("OUTLAST_THEME"),
      plan: flags.plan,
      python: flags.python,
      agentProxy: flags["agent-proxy"],
    });
    // A service that is still starting would hold the process.
    process.exit();
  }
}
