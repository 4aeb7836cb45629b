import { Flags } from "@oclif/core";
import type { GraphUpdate } from "../../../lib/graph/graph.js";
import { type HookChanges, installHooks } from "../../../lib/graph/hooks/install.js";
import { GraphCommand } from "../../graph-command.js";
import { hookLines, skippedLines, updateLine } from "../../render/graph.js";

export default class Init extends GraphCommand {
  static override summary = "Build this repository's code graph, and install the hooks that keep it warm.";
  static override examples = ["outlast graph init", "outlast graph init --no-claude-hooks"];
  static override flags = {
    "no-hooks": Flags.boolean({ description: "Install no git hooks." }),
    "no-claude-hooks": Flags.boolean({ description: "Install no Claude Code hooks." }),
    "gate-reads": Flags.boolean({
      description: "Have Claude Code read source files over 40 kB in parts, after seeing their outline.",
      exclusive: ["no-claude-hooks"],
    }),
  };

  async run(): Promise<GraphUpdate & { hooks: HookChanges }> {
    const { flags } = await this.parse(Init);
    const graph = await this.graph();
    const result = this.output(await graph.update(), updateLine);

    const wanted = { git: !flags["no-hooks"], claude: !flags["no-claude-hooks"], gateReads: flags["gate-reads"] };
    const hooks = await installHooks(graph.repository, wanted);
    if (hooks.changed.length > 0)
      this.log(hookLines("Installed hooks, which `outlast graph uninstall` removes", hooks));
    for (const line of skippedLines(hooks)) this.logToStderr(line);
    return { ...result, hooks };
  }
}
