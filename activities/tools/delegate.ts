import { z } from "zod";
import type { Run } from "#engine";
import {
  causeText,
  clip,
  hasEnded,
  isActive,
  isRoot,
  oneLine,
  plainCause,
  plural,
  rootOf,
  ToolError,
  textOf,
} from "#engine";
import { isDegenerate, MAX_CHILDREN, mayDelegateWrites, subagentSpec } from "../../lib/kinds/turn/delegation.js";
import { REFUSED_WHILE_PLANNING } from "../../lib/kinds/turn/planning.js";
import { mustWait } from "../runtime/children.js";
import { requireSkill } from "./skills.js";
import { defineTool, type ToolContext, WAITING } from "./tool.js";

const ROOM_FOR_CUT = 200;

const question = z.string().trim().min(1).max(100_000);
const skills = z.array(z.string()).max(5).default([]).describe("Names of skills to follow");
const delegating = { effect: "note", needsLargeWindow: true, offered: (run: Run) => isRoot(run.id) } as const;

export const delegateSearch = defineTool({
  ...delegating,
  name: "delegate_search",
  description:
    "Hand questions to sub-agents that work side by side, and get their answers. Each sees only its question, so make that complete. Use it for wide searches whose details you need not see.",
  input: z.object({ questions: z.array(question).min(1).max(20), skills }),
  async run({ questions, skills }, context) {
    const children = await delegate(context, questions, { writes: true, queue: context.call, skills });
    if (mustWait([context.run], children)) return WAITING;
    const share = Math.floor((context.budget - ROOM_FOR_CUT) / children.length);
    const reports = await Promise.all(children.map((child) => report(child, context)));
    const answered = children.filter(({ answer }) => answer !== null && !isDegenerate(answer)).length;
    const whole = reports.join("\n\n");
    // Each report gets its share of the room, and they follow in full for the handle.
    const shares = reports.map((text) => clip(text, Math.max(share - 2, 200))).join("\n\n");
    const listing = { lines: shares.split("\n").length, advice: "Those are the reports in full." };
    return {
      ...(whole.length <= context.budget ? { text: whole } : { text: `${shares}\n${whole}`, listing }),
      error: answered === 0,
      details: { summary: `${answered} of ${children.length} answered`, runs: children.map(({ id }) => id) },
    };
  },
});

export const delegateAsync = defineTool({
  ...delegating,
  name: "delegate_async",
  description: "Start a sub-agent in the background and get its id. It carries on after your turn has ended.",
  input: z.object({
    question,
    skills,
    writes: z.boolean().default(false).describe("Whether it may edit and run commands"),
  }),
  async run({ question, skills, writes }, context) {
    if (writes && context.run.spec.planning) throw new ToolError(REFUSED_WHILE_PLANNING);
    if (writes && !mayDelegateWrites(context.run.spec))
      throw new ToolError("Sub-agents may not write in this run. The user can allow it with --subagent-writes.");
    const runs = (await delegate(context, [question], { writes, queue: "background", skills })).map(({ id }) => id);
    return { text: `Started ${runs}. Collect it with delegate_result.`, details: { summary: String(runs), runs } };
  },
});

export const delegateResult = defineTool({
  ...delegating,
  name: "delegate_result",
  description: "Get a background sub-agent's state or answer. With no id, list this conversation's sub-agents.",
  input: z.object({
    run_id: z.string().optional(),
    wait: z.boolean().default(false).describe("Return only once it has ended"),
  }),
  async run({ run_id, wait }, context) {
    if (!run_id) return { text: (await subagents(context)).map(heading).join("\n") || "There are no sub-agents." };
    const child = await subagent(run_id, context);
    // A question from an earlier turn's child is not shown on this run, so waiting for that child would hang.
    const isAsking = child.status === "waiting" && rootOf(child.id) !== context.run.id;
    if (wait && !isAsking && mustWait([context.run], [child])) return WAITING;
    return { text: await report(child, context), details: { summary: child.status, runs: [child.id] } };
  },
});

export const delegateCancel = defineTool({
  ...delegating,
  name: "delegate_cancel",
  description: "Stop a background sub-agent. What it has done stays done.",
  input: z.object({ run_id: z.string() }),
  async run({ run_id }, context) {
    const { id } = await subagent(run_id, context);
    const { run: child } = await context.store.journal.decide(id, (now) =>
      hasEnded(now) || now.stopping ? [] : [{ type: "stop_requested", why: plainCause("Cancelled by its parent.") }],
    );
    return isActive(child) ? WAITING : { text: await report(child, context), details: { summary: child.status } };
  },
});

async function delegate(
  context: ToolContext,
  questions: readonly string[],
  wants: { writes: boolean; queue: string; skills: readonly string[] },
): Promise<Run[]> {
  const { store, run, call, spawn } = context;
  const isNew = !(await store.journal.find(run.id, "spawned", call));
  if (isNew && run.children + questions.length > MAX_CHILDREN)
    throw new ToolError(
      `A turn may start ${plural(MAX_CHILDREN, "sub-agent")}, and this one has started ${run.children}.`,
    );
  const given = isNew ? await Promise.all(wants.skills.map((name) => requireSkill(context, name))) : [];
  const spec = subagentSpec(run.spec, wants, given);
  return spawn(questions.map((task) => ({ task, spec })));
}

async function subagents({ store, run }: ToolContext): Promise<Run[]> {
  const turns = await store.runs.turns(run.conversation);
  return (await Promise.all(turns.filter((turn) => turn.children > 0).map((turn) => store.runs.below(turn.id)))).flat();
}

async function subagent(id: string, context: ToolContext): Promise<Run> {
  const child = (await subagents(context)).find((candidate) => candidate.id === id);
  if (!child) throw new ToolError(`This conversation has no sub-agent ${id}. List them with delegate_result.`);
  return child;
}

function heading({ id, status, briefed, title }: Run): string {
  return `${id} (${status === "running" && !briefed ? "pending" : status}): ${oneLine(title, 80)}`;
}

async function report(child: Run, { store }: ToolContext): Promise<string> {
  if (child.answer !== null && isDegenerate(child.answer))
    return `${heading({ ...child, status: "failed" })}\nIts answer was one word over and over.`;
  if (child.answer !== null) return `${heading(child)}\n${child.answer}`;

  let said = "";
  for await (const event of store.journal.read(child.id))
    said = (event.type === "reply" && textOf(event.parts)) || said;
  const progress = `It has made ${plural(child.tool_calls, "tool call")}${said ? `, and last said: ${said}` : "."}`;
  const asking =
    child.approval &&
    `Its ${child.approval.tool} call waits for the user: \`outlast approve ${child.id} ${child.approval.call}\`.`;
  return [heading(child), causeText(child.why), asking, progress].filter(Boolean).join("\n");
}
