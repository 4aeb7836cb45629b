import { Args, Flags } from "@oclif/core";
import { printable, UsageError } from "#engine";
import type { RunView, WorkOptions, WorkPlan } from "../../lib/client/index.js";
import { previewOf } from "../../lib/kinds/work/plan.js";
import { RunCommand, textOrStdin } from "../command.js";
import { gateTimeoutFlag, protectFlag } from "../flags/gate.js";
import { asOptions, faultFlags, faultOptions, runFlags, runOptions, without } from "../flags/run.js";

const workFlags = {
  goal: Flags.string({
    description: "In place of a file: a planner proposes the tasks, for you to approve.",
    helpValue: "TEXT",
  }),
  gate: Flags.string({ description: "The command that every commit must pass.", helpValue: "CMD" }),
  "gate-timeout": gateTimeoutFlag,
  protect: protectFlag,
  parallel: Flags.integer({ description: "The most tasks at work at once. By default, 3.", helpValue: "N" }),
  "max-iter": Flags.integer({ description: "The most attempts at each task. By default, 5.", helpValue: "N" }),
  base: Flags.string({ description: "The commit to start from. By default, HEAD.", helpValue: "REF" }),
  branch: Flags.string({ description: "The branch that tasks land on. By default, outlast/RUN.", helpValue: "NAME" }),
  pr: Flags.boolean({ description: "At the end, push the branch and open a pull request through gh." }),
};

/** All that may go with --add-to. */
const WITH_ADD_TO = ["add-to", "detach", "json", "cfg"];

export default class Work extends RunCommand {
  static override summary = "Do a list of tasks, each in its own worktree, and land those that pass on one branch.";
  static override description =
    "Your checkout is untouched until `outlast merge`. In the worktrees, --approve is auto by default. Exits with 1 if a task failed, and 3 if one waits for you.";
  static override examples = [
    'outlast work tasks.yaml --gate "npm test" --parallel 3 --max-cost 20',
    'outlast work --goal "Drop the moment dependency" --gate "npm test"',
    "outlast work more.md --add-to last",
  ];
  static override args = {
    file: Args.string({
      description: "The tasks, in YAML or Markdown, or - to read them from stdin.",
      ignoreStdin: true,
    }),
  };
  static override flags = {
    ...workFlags,
    "add-to": Flags.string({ description: "Give the tasks to this run, and return at once.", helpValue: "RUN" }),
    "dry-run": Flags.boolean({ description: "Print the tasks as they were read, and start nothing." }),
    ...without(runFlags, "resume", "attach", "worktree", "kernel"),
    ...faultFlags,
  };

  async run(): Promise<RunView | WorkPlan> {
    const { args, flags } = await this.parse(Work);
    const { work } = this.outlast;
    const source = args.file === "-" ? { text: await textOrStdin("-") } : { file: args.file };
    if (flags["add-to"] !== undefined) {
      const [extra] =
        Object.entries(flags).find(([name, value]) => value !== undefined && !WITH_ADD_TO.includes(name)) ?? [];
      if (extra) throw new UsageError(`--add-to takes no --${extra}: the run keeps its settings.`);
      if (!args.file) throw new UsageError("--add-to needs a file of tasks, or - to read them from stdin.");
      return this.output(await work.add(flags["add-to"], source), ({ id }) => id);
    }

    const options: WorkOptions = {
      ...runOptions(flags),
      ...faultOptions(flags),
      ...asOptions(workFlags, flags),
      ...source,
    };
    if (!flags["dry-run"]) return this.follow(await work.start(options), flags);
    return this.output(await work.plan(options), ({ tasks, goal, gate }) =>
      printable(
        `${goal ? `A planner would split this goal into tasks: ${goal}` : previewOf(tasks)}\nGate: ${gate ?? "none given"}`,
      ),
    );
  }
}
