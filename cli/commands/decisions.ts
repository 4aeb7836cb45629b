import { Flags, type Interfaces } from "@oclif/core";
import { plural, printable } from "#engine";
import {
  CATEGORIES,
  DECISION_STATUSES,
  type Decision,
  decisionDetail,
  decisionLine,
  decisionMarkdown,
} from "../../lib/graph/decisions/decision.js";
import { DecisionLog } from "../../lib/graph/decisions/log.js";
import { SHARED_FOLDER } from "../../lib/graph/decisions/shared.js";
import { FAILED } from "../exit-codes.js";
import { GraphCommand } from "../graph-command.js";

type Asked = Interfaces.InferredFlags<typeof Decisions.flags>;

export default class Decisions extends GraphCommand {
  static override summary = "List, search, share or export the decisions that hold on this branch.";
  static override examples = [
    "outlast decisions -s auth",
    "outlast decisions --id 3f9a",
    "outlast decisions --share",
    "outlast decisions --status all --markdown > DECISIONS.md",
  ];
  static override flags = {
    search: Flags.string({ char: "s", description: "Find by words, best first.", helpValue: "WORDS" }),
    id: Flags.string({
      description: "Show one in full. A unique prefix will do.",
      exclusive: ["search", "branch", "all-branches", "category", "status"],
    }),
    branch: Flags.string({
      char: "b",
      description: "Another branch, even a deleted one.",
      exclusive: ["all-branches"],
    }),
    "all-branches": Flags.boolean({ description: "Those of every branch, deleted ones too." }),
    category: Flags.option({ options: CATEGORIES, description: "Only this category." })(),
    status: Flags.option({
      options: [...DECISION_STATUSES, "all"] as const,
      description: "By default active, or all in a search and with --share.",
    })(),
    share: Flags.boolean({
      description: `Write them to ${SHARED_FOLDER}, for you to commit. Every clone reads that folder.`,
      exclusive: ["markdown"],
    }),
    markdown: Flags.boolean({ description: "Print them in full, as Markdown.", exclusive: ["json"] }),
  };

  async run(): Promise<Decision | Decision[]> {
    const { flags } = await this.parse(Decisions);
    const log = new DecisionLog(await this.graph());
    const result = await (flags.share ? this.share(log, flags) : this.show(log, flags));
    for (const problem of log.problems) this.logToStderr(`outlast: ${printable(problem)}`);
    if (log.problems.size > 0) process.exitCode = FAILED;
    return result;
  }

  private async share(log: DecisionLog, { id, status = "all", ...flags }: Asked): Promise<Decision[]> {
    const chosen =
      id === undefined ? await log.list({ ...flags, status, allBranches: flags["all-branches"] }) : [await log.get(id)];
    const written = await log.share(chosen.map((decision) => decision.id));
    if (written.length === 0) this.logToStderr("There is nothing new to share.");
    else {
      this.log(written.map(decisionLine).join("\n"));
      this.logToStderr(
        `Wrote ${plural(written.length, "decision")} to ${SHARED_FOLDER}. Commit that folder to pass them on.`,
      );
    }
    return written;
  }

  private async show(log: DecisionLog, flags: Asked): Promise<Decision | Decision[]> {
    if (flags.id !== undefined) {
      const decision = await log.get(flags.id);
      this.log(flags.markdown ? decisionMarkdown(decision, "#").trimEnd() : decisionDetail(decision));
      return decision;
    }

    const allBranches = flags["all-branches"];
    const decisions = await log.list({ ...flags, allBranches });
    const row = (one: Decision): string => decisionLine(one) + (allBranches ? printable(` (${one.branch})`) : "");
    if (flags.markdown) this.log(["# Decisions\n", ...decisions.map((one) => decisionMarkdown(one))].join("\n").trim());
    else if (decisions.length > 0) this.log(decisions.map(row).join("\n"));
    else if (await log.list({ allBranches: true, status: "all" }).then(({ length }) => length > 0))
      this.logToStderr("No decision matches. `outlast decisions --all-branches --status all` lists every one.");
    else if (log.problems.size === 0) this.logToStderr("There are no decisions yet. `outlast decide` records one.");
    return decisions;
  }
}
