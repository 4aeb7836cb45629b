import { type HookChanges, removeHooks } from "../../../lib/graph/hooks/install.js";
import { GraphCommand } from "../../graph-command.js";
import { hookLines, skippedLines } from "../../render/graph.js";

export default class Uninstall extends GraphCommand {
  static override summary = "Remove the git and Claude Code hooks. The graph and the decisions stay.";
  static override examples = ["outlast graph uninstall"];

  async run(): Promise<HookChanges> {
    await this.parse(Uninstall);
    const hooks = await removeHooks(process.cwd());
    this.log(hookLines("Removed the hooks from", hooks) || "No hook was installed.");
    for (const line of skippedLines(hooks)) this.logToStderr(line);
    return hooks;
  }
}
