import { z } from "zod";
import { ToolError } from "#engine";
import type { ServedTool } from "../../activities/tools/mcp/server/index.js";
import { gitWith, line } from "../../lib/system/git.js";
import type { Scope } from "../operations/scope.js";
import { nonEmpty, runTool, startFields, startOptions, workSchema } from "./orchestration.js";

/**
 * A gate is a command that nobody is asked about, so this is only for a client that may run commands. It takes no set-up,
 * file of tasks, branch or pull request: those would reach hosts and refs that the server does not.
 */
export function workTool(scope: Scope): ServedTool {
  return runTool({
    name: "start_work",
    description:
      "Have agents do a list of tasks, each in its own git worktree, and land those that pass the gate on a new branch. The checkout is untouched. get_run gives each task's state, and its run, which the other run tools take.",
    effect: "command",
    input: z.strictObject({
      tasks: z
        .array(
          z.strictObject({
            id: nonEmpty.optional(),
            task: nonEmpty.describe("All that its agent is told"),
            after: z.array(nonEmpty).optional().describe("The ids of the tasks that must land first"),
            gate: nonEmpty.optional().describe("In addition to the common one"),
          }),
        )
        .optional(),
      goal: nonEmpty.optional().describe("In place of tasks: a planner proposes them, for the user to approve"),
      gate: nonEmpty.describe("The command that every commit must pass"),
      base: nonEmpty.optional().describe("The commit to start from. By default, HEAD"),
      parallel: z.int().min(1).optional(),
      max_iter: z.int().min(1).optional().describe("The most attempts at each task"),
      model: nonEmpty.optional(),
      ...startFields,
    }),
    output: workSchema,
    async run({ tasks, goal, gate, base, parallel, max_iter: maxIter, model = scope.options.model, ...start }) {
      if (!tasks === !goal) throw new ToolError("Give either tasks or goal.");
      if (model && model !== scope.options.model) scope.checkModel(model);
      await requireWholeRepository(scope);
      const own = { tasks, goal, gate, base, parallel, maxIter, model, kernel: undefined };
      const options = { ...scope.options, ...startOptions(scope, "start_work", start), ...own };
      // The client can commit a lock file, and nobody would see the hosts that it names.
      return scope.outlast.work.start(options, { trustsCheckout: false });
    },
  });
}

/** The run writes a branch to the repository, and its worktrees hold all of it. */
async function requireWholeRepository(scope: Scope): Promise<void> {
  const git = gitWith(scope.session.environment().shell);
  // Where there is no repository, starting the run says so.
  const top = await git(scope.roots.first, ["rev-parse", "--show-toplevel"]).then(line, () => undefined);
  if (top !== undefined) scope.requireWhole(top, "start_work");
}
