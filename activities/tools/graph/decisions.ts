import { z } from "zod";
import { OutlastError, printable, ToolError } from "#engine";
import {
  CATEGORIES,
  DECISION_STATUSES,
  type DecisionDraft,
  decisionDetail,
  decisionLine,
  draftSchema,
  optionFrom,
  optionSchema,
} from "../../../lib/graph/decisions/decision.js";
import { type DecisionFilter, DecisionLog, newDecisionId } from "../../../lib/graph/decisions/log.js";
import { joinWithinBudget } from "../../../lib/graph/search/answer.js";
import { searchText, type Tool, type ToolContext } from "../tool.js";
import { type GraphContext, type GraphTool, graphTool, offeredInRepository } from "./graph-tool.js";
import { VisibleGraph } from "./visible-graph.js";

/** Outside a run there is no journal to claim in, and no second attempt. */
type DecisionContext = GraphContext & Partial<Pick<ToolContext, "claim" | "run">>;

const { question, chosen, category, confidence } = draftSchema.shape;
const options = z
  .array(z.union([z.string().describe("Label: description"), optionSchema]))
  .min(1)
  .max(20);
const rationale = z.string().optional();

function decisionTool<Input extends z.ZodObject>({
  draft,
  ...tool
}: Pick<Tool<Input>, "name" | "description" | "input"> & {
  draft(args: z.output<Input>, log: DecisionLog, visible: VisibleGraph): Promise<DecisionDraft>;
}): Tool<Input> {
  const run = async (args: z.output<Input>, context: DecisionContext): Promise<{ text: string }> => {
    const visible = new VisibleGraph(context.roots, context.env, context.budget);
    try {
      const log = await logOf(visible);
      const checked = await log.check(await draft(args, log, visible));
      // Every attempt at this call gets the first attempt's id, and the log records an id only once.
      const { id } = (await context.claim?.({ id: newDecisionId() })) ?? {};
      const decision = await log.record({ ...checked, session_id: context.run?.id }, id);
      return { text: `Recorded on ${decision.branch}: ${decisionLine(decision)}` };
    } catch (error) {
      throw error instanceof OutlastError ? new ToolError(error.message) : error;
    } finally {
      visible.close();
    }
  };
  return { effect: "record", needsLargeWindow: true, offered: offeredInRepository, ...tool, run };
}

const recordDecision = decisionTool({
  name: "record_decision",
  description: "Record a choice between real alternatives that later work should know of. chosen counts from 0.",
  input: z.object({
    ...{ question, options, chosen, category, rationale, confidence },
    context_files: z.array(searchText).max(50).default([]),
  }),
  draft: async (args, _, visible) => ({
    ...args,
    options: proposedOptions(args.options),
    context_files: await Promise.all(args.context_files.map(async (path) => (await visible.pathOf(path)) || ".")),
  }),
});

const supersedeDecision = decisionTool({
  name: "supersede_decision",
  description: "Replace a recorded decision with a new one.",
  input: z.object({ old_id: searchText, new_question: question, new_options: options, new_chosen: chosen, rationale }),
  async draft({ old_id, new_question, new_options, new_chosen, rationale }, log) {
    const { id, category, context_files } = await log.get(old_id);
    const fresh = { question: new_question, options: proposedOptions(new_options), chosen: new_chosen, rationale };
    return { ...fresh, category, context_files, links: [{ kind: "supersedes", target: id }] };
  },
});

const listDecisions = graphTool({
  name: "list_decisions",
  description: "The decisions that hold on a branch, newest first.",
  input: z.object({
    branch: searchText.optional(),
    category: z.enum(CATEGORIES).optional(),
    status: z.enum([...DECISION_STATUSES, "all"]).default("active"),
  }),
  read: (filter, visible) => listing(filter, visible),
});

const searchDecisions = graphTool({
  name: "search_decisions",
  description: "Find this branch's past decisions by words. Use it before you reopen a design question.",
  input: z.object({ query: searchText }),
  read: ({ query }, visible) => listing({ search: query }, visible),
});

const getDecision = graphTool({
  name: "get_decision",
  description: "One decision's options, rationale and links.",
  input: z.object({ decision_id: searchText }),
  read: async ({ decision_id }, visible) => decisionDetail(await (await logOf(visible)).get(decision_id)),
});

export const DECISION_READS: readonly GraphTool[] = [listDecisions, searchDecisions, getDecision];
export const DECISION_WRITES: readonly Tool[] = [recordDecision, supersedeDecision];

async function logOf(visible: VisibleGraph): Promise<DecisionLog> {
  return new DecisionLog(await visible.graph());
}

async function listing(filter: DecisionFilter, visible: VisibleGraph): Promise<string> {
  const log = await logOf(visible);
  const lines = (await log.list(filter)).map(decisionLine);
  const unread = [...log.problems].map((problem) => `Not read: ${printable(problem)}`);
  return joinWithinBudget(visible.budget, [...lines, ...unread]) || "No decision matches.";
}

function proposedOptions(given: z.output<typeof options>): DecisionDraft["options"] {
  return given.map((option) => ({
    proposed_by: "agent",
    ...(typeof option === "string" ? optionFrom(option) : option),
  }));
}
