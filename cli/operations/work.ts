import { z } from "zod";
import { UsageError } from "#engine";
import type { WorkOptions } from "../../lib/client/index.js";
import { gateTerms } from "../../lib/kinds/task/client/prepare.js";
import { workFields } from "../../lib/kinds/work/options.js";
import { defineOperation } from "./operation.js";
import { OptionArguments, RUN_OPTIONS } from "./options.js";
import { startingIn } from "./own-client.js";
import { nonEmpty, workSchema } from "./schemas.js";

/** Of any run that has tasks under it. */
export const TASK_OPTIONS = {
  ...RUN_OPTIONS.omit({ resume: true, attach: true, worktree: true, kernel: true }).shape,
  ...gateTerms.shape,
  base: nonEmpty.describe("The commit to start from"),
  branch: nonEmpty.describe("By default, outlast/RUN"),
};

const ofWork = new OptionArguments<WorkOptions>(
  "start_work",
  {
    text: nonEmpty.describe("In place of tasks: a list of them in YAML or Markdown"),
    file: nonEmpty.describe("In place of tasks: the path of such a list"),
    ...workFields.shape,
    ...TASK_OPTIONS,
  },
  // These would reach hosts and refs that the server does not. A list as text can name a set-up.
  { personal: ["text", "file", "setup", "branch", "pr"] },
);

const task = z.strictObject({
  id: nonEmpty.optional(),
  task: nonEmpty.describe("All that its agent is told"),
  after: z.array(nonEmpty).optional().describe("The ids of the tasks that must land first"),
  gate: nonEmpty.optional().describe("In addition to the common one"),
});

/** A gate is a command that nobody is asked about, so this is only for a caller that may run commands. */
export const startWork = defineOperation({
  name: "start_work",
  description: "Have agents do tasks, each in its own worktree, and land those that pass the gate on a new branch.",
  route: "POST /work",
  input: z.strictObject({
    tasks: z.array(z.union([task, nonEmpty])).optional(),
    goal: nonEmpty.optional().describe("In place of tasks: a planner proposes them, for the user to approve"),
    ...ofWork.fields,
  }),
  output: workSchema,
  right: "command",
  group: "runs",
  common: ["tasks", "goal", "gate"],
  async run({ tasks, goal, ...args }, { scope }) {
    const chosen = await ofWork.read(scope, args);
    if ([tasks, goal, chosen.text, chosen.file].filter(Boolean).length !== 1)
      throw new UsageError(scope.inPerson ? "Give one of tasks, text, file and goal." : "Give either tasks or goal.");
    // The run writes a branch to the repository, and its worktrees hold all of it.
    scope.requireRepository(chosen.roots?.[0] ?? scope.roots.first, "start_work");
    const options = { ...scope.options, ...chosen, tasks, goal, kernel: undefined };
    // An assistant can commit a lock file, and nobody would see the hosts that it names.
    return startingIn(scope, options.roots, ({ work }) => work.start(options, { trustsCheckout: scope.inPerson }));
  },
});
