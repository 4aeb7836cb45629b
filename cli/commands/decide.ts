import { relative, resolve } from "node:path";
import { Flags } from "@oclif/core";
import { oneLine, UsageError } from "#engine";
import {
  CATEGORIES,
  type Decision,
  type DecisionLink,
  decisionLine,
  LINK_KINDS,
  linkSchema,
  optionFrom,
  STORED_STATUSES,
} from "../../lib/graph/decisions/decision.js";
import { DecisionLog } from "../../lib/graph/decisions/log.js";
import { SHARED_FOLDER } from "../../lib/graph/decisions/shared.js";
import { REPEATED } from "../flags/run.js";
import { GraphCommand } from "../graph-command.js";

/** The flags that make a new decision, which an amendment cannot change. */
const CONTENT = ["question", "option", "chosen", "rationale", "category", "confidence", "file", "proposed-by"];

export default class Decide extends GraphCommand {
  static override summary = "Record a decision on this branch: the question, the options, the choice and why.";
  static override examples = [
    'outlast decide -q "Which auth strategy?" -o "JWT:Stateless tokens" -o "Cookies:Server-side sessions" -c 0 -r "Fits our services"',
    "outlast decide --amend 3f9a --link implemented_in:HEAD",
    "outlast decide --carry feat/auth",
  ];
  static override flags = {
    question: Flags.string({ char: "q", description: "What had to be decided." }),
    option: Flags.string({ char: "o", description: "An option.", helpValue: "LABEL:DESCRIPTION", ...REPEATED }),
    chosen: Flags.string({ char: "c", description: "The chosen option: its number, from 0, or its label." }),
    rationale: Flags.string({ char: "r", description: "Why." }),
    category: Flags.option({ options: CATEGORIES, description: "By default, implementation." })(),
    confidence: Flags.string({ description: "From 0 to 1. By default, 0.8." }),
    file: Flags.string({ char: "f", description: "A file that it concerns.", helpValue: "PATH", ...REPEATED }),
    "proposed-by": Flags.string({ description: "Who proposed the options. By default, user.", helpValue: "NAME" }),
    status: Flags.option({ options: STORED_STATUSES, description: "By default, active." })(),
    supersedes: Flags.string({ description: "A decision that this one replaces.", helpValue: "ID", ...REPEATED }),
    link: Flags.string({
      description: `A link to a decision or a commit: ${LINK_KINDS.join(", ")}.`,
      helpValue: "KIND:TARGET",
      ...REPEATED,
    }),
    share: Flags.boolean({ description: `Write it to ${SHARED_FOLDER}, for you to commit.` }),
    amend: Flags.string({
      description: "Set an earlier decision's status, or add links to it. If it is shared, so is this.",
      helpValue: "ID",
      exclusive: CONTENT,
    }),
    carry: Flags.string({
      description: "Make another branch's decisions, or one decision, hold on this branch too.",
      helpValue: "BRANCH|ID",
      exclusive: [...CONTENT, "amend", "status", "link", "supersedes", "share"],
    }),
  };

  async run(): Promise<Decision | Decision[]> {
    const { flags } = await this.parse(Decide);
    const { question, option, chosen, rationale, category, confidence, status } = flags;
    const graph = await this.graph();
    const log = new DecisionLog(graph);
    const links = [...(flags.supersedes ?? []).map((id) => `supersedes:${id}`), ...(flags.link ?? [])].map(linkFrom);

    const finish = async (made: Decision): Promise<Decision> => {
      const [decision = made] = flags.share ? await log.share([made.id]) : [];
      this.output(decision, decisionLines);
      if (decision.file) this.logToStderr(`Commit ${SHARED_FOLDER} to pass it on.`);
      return decision;
    };
    // Before anything is recorded, so that the command can simply be run again.
    if (flags.share) await (await import("../../lib/graph/decisions/shared-files.js")).checkSharing(graph.repository);

    if (flags.carry !== undefined) return this.output(await log.carry(flags.carry), decisionLines);
    if (flags.amend !== undefined) {
      if (!status && links.length === 0) throw new UsageError("--amend needs --status, --link or --supersedes.");
      return finish(await log.amend(flags.amend, { status, links }));
    }
    if (question === undefined || !option || chosen === undefined)
      throw new UsageError("A decision needs a question (-q), its options (-o) and the chosen one (-c). See --help.");
    if (confidence !== undefined && !/^(0?\.\d+|0|1(\.0+)?)$/.test(confidence))
      throw new UsageError(`--confidence takes a number from 0 to 1, such as 0.85, not ${oneLine(confidence, 40)}.`);

    const options = option.map((text) => ({ ...optionFrom(text), proposed_by: flags["proposed-by"] ?? "user" }));
    const decision = await log.record({
      ...{ question, options, rationale, category, status, links },
      chosen: numberOf(chosen, options),
      confidence: confidence === undefined ? undefined : Number(confidence),
      context_files: flags.file?.map((path) => relative(graph.repository.root, resolve(path)) || "."),
    });
    return finish(decision);
  }
}

/** A number is an index if it is in range, so `-o 20 -o 22 -c 22` matches the label. */
function numberOf(chosen: string, options: ReadonlyArray<{ label: string }>): number {
  const index = options.findIndex(({ label }) => label.trim().toLowerCase() === chosen.trim().toLowerCase());
  if (/^\d+$/.test(chosen) && (index < 0 || Number(chosen) < options.length)) return Number(chosen);
  if (index < 0)
    throw new UsageError(`No option is named ${oneLine(chosen, 80)}. Give its label or its number, from 0.`);
  return index;
}

function linkFrom(text: string): DecisionLink {
  const [kind, ...target] = text.split(":");
  const { data } = linkSchema.safeParse({ kind, target: target.join(":") });
  if (!data) throw new UsageError(`${oneLine(text, 80)} is not KIND:TARGET. The kinds are ${LINK_KINDS.join(", ")}.`);
  return data;
}

function decisionLines(result: Decision | Decision[]): string {
  return [result].flat().map(decisionLine).join("\n") || "There is nothing new to carry over.";
}
