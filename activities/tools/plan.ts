import { z } from "zod";
import { type Plan, planText, TODO_STATUSES, ToolError, withItem } from "#engine";
import { defineTool, type ToolResult, toolGroup } from "./tool.js";

const MAX_ITEMS = 50;
const NO_PLAN: Plan = { title: "", items: [] };

const line = z.string().trim().max(300);
const status = z.enum(TODO_STATUSES);

const setPlan = defineTool({
  name: "set_plan",
  description: "Replace your checklist. Use it for work of several steps.",
  effect: "note",
  input: z.object({ title: line, items: z.array(line.min(1)).max(MAX_ITEMS) }),
  run: async ({ title, items }) =>
    planResult({ title, items: items.map((text, index) => ({ id: String(index + 1), text, status: "pending" })) }),
});

const addTodo = defineTool({
  name: "add_todo",
  description: "Add an item to the checklist.",
  effect: "note",
  input: z.object({ text: line.min(1), status: status.default("pending") }),
  async run(item, { run }) {
    const { title, items } = run.plan ?? NO_PLAN;
    if (items.length >= MAX_ITEMS) throw new ToolError(`A plan has at most ${MAX_ITEMS} items. Use set_plan.`);
    const added = { id: String(items.length + 1), ...item };
    return planResult(withItem({ title, items: [...items, added] }, added));
  },
});

const updateTodo = defineTool({
  name: "update_todo",
  description: "Change an item of the checklist. One item is active at a time.",
  effect: "note",
  input: z.object({
    id: z.union([z.string(), z.int()]),
    status: status.optional(),
    note: line.optional(),
    text: line.min(1).optional(),
  }),
  async run({ id, ...changes }, { run }) {
    const plan = run.plan ?? NO_PLAN;
    const item = plan.items.find((todo) => todo.id === String(id).trim());
    if (!item) throw new ToolError(`There is no item ${id}.\n${formatPlan(plan)}`);
    return planResult(withItem(plan, { ...item, ...changes }));
  },
});

const listPlan = defineTool({
  name: "list_plan",
  description: "Show the checklist.",
  effect: "read",
  input: z.object({}),
  run: async (_, { run }) => ({ text: formatPlan(run.plan ?? NO_PLAN) }),
});

export const PLAN_TOOLS = toolGroup({ needsLargeWindow: true }, [setPlan, addTodo, updateTodo, listPlan]);

function formatPlan(plan: Plan): string {
  return planText(plan) || "There is no plan.";
}

function planResult(plan: Plan): ToolResult {
  const done = plan.items.filter((item) => item.status === "done").length;
  const summary = `${done} of ${plan.items.length} done`;
  return { text: formatPlan(plan), details: { summary }, events: [{ type: "planned", plan }] };
}
