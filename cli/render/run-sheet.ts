// What `outlast show` prints.

import type { RunTree, WaitingFor } from "../../lib/client/index.js";
import { clientOf } from "../../lib/client/kinds.js";
import { formatDuration } from "../../lib/engine/duration.js";
import { planText } from "../../lib/engine/plan.js";
import { oneLine, plural, printable } from "../../lib/engine/text.js";
import { formatCost } from "../../lib/engine/usage.js";
import { screensOf } from "../kinds.js";
import { pendingBlock, pendingHint } from "./approval.js";
import { runLine, usageLine } from "./run.js";
import type { Paint } from "./style.js";
import { columns, firstFew, indent, label } from "./text.js";

const MAX_FILES = 10;

export function runSheet(run: RunTree, paint: Paint): string {
  const { max_steps, max_tool_calls, max_tokens, max_cost_usd, max_wall_ms } = run.limits;
  const limits = [
    max_steps && plural(max_steps, "step"),
    max_tool_calls && plural(max_tool_calls, "tool call"),
    max_tokens && plural(max_tokens, "token"),
    max_cost_usd && formatCost(max_cost_usd),
    max_wall_ms && formatDuration(max_wall_ms),
  ];
  const own = screensOf(run);
  const facts = [
    ...(own.facts?.(run) ?? [
      ["Task", run.title],
      ["Model", run.model],
      ["Folders", run.roots.join(", ")],
    ]),
    ["Started", new Date(run.created_at).toLocaleString()],
    ["Calls", own.callsModel ? String(run.tool_calls) : ""],
    ["Usage", usageLine(run.usage)],
    ["Limits", limits.filter(Boolean).join(", ")],
    ["Follows", run.follows ?? ""],
    ["Changed", filesLine(run.files_changed)],
    ["Refused", filesLine(run.refused_calls.map(({ tool, subject }) => `${tool} ${subject}`))],
    ["Waits for", run.waiting_for ? waitLine(run.waiting_for) : ""],
    ["Cause", run.cause ?? ""],
  ];
  return [
    `${runLine(run, paint)}\n${indent(printable(columns(facts.filter(([, value]) => value))))}`,
    ...(run.plan?.items.length ? [indent(printable(planText(run.plan)))] : []),
    ...(run.children.length > 0 ? [indent(own.children?.(run, turnState) ?? branches(run, paint).join("\n"))] : []),
    ...run.pending_approvals.map((approval) => `${pendingBlock(approval, paint)}\n${pendingHint(run.id, approval)}`),
    ...run.pending_questions.map((pending) => `${pendingBlock(pending, paint)}\n${pendingHint(run.id, pending)}`),
    ...(run.answer === null ? [] : [printable(run.answer)]),
  ].join("\n\n");
}

function turnState({ status, waiting_for, cause }: RunTree): string {
  if (waiting_for) return `waits for ${waitLine(waiting_for)}`;
  return status === "failed" ? `failed: ${cause}` : status;
}

function branches({ kind, children }: RunTree, paint: Paint): string[] {
  return children.flatMap((child, index) => {
    const [fork, stem] = index === children.length - 1 ? ["└─ ", "   "] : ["├─ ", "│  "];
    const todos = child.plan?.items ?? [];
    const facts = [
      child.title,
      todos.length > 0 && `plan: ${todos.filter(({ status }) => status === "done").length} of ${todos.length} done`,
      child.files_changed.length > 0 && `changed ${filesLine(child.files_changed)}`,
      child.waiting_for && `waits for ${waitLine(child.waiting_for)}`,
      child.cause,
    ].flatMap((fact) => (fact ? label(fact, 200) : []));
    const below = clientOf({ kind }).hasManyChildren ? [] : branches(child, paint);
    return [fork + runLine(child, paint), ...[...facts, ...below].map((line) => stem + line)];
  });
}

function filesLine(files: readonly string[]): string {
  return firstFew(files, MAX_FILES, ", ").replaceAll("\n", "\\n");
}

/** With its date, unless that is today. */
function moment(time: string): string {
  const date = new Date(time);
  return date.toDateString() === new Date().toDateString() ? date.toLocaleTimeString() : date.toLocaleString();
}

function waitLine(wait: WaitingFor): string {
  switch (wait.kind) {
    case "approval":
      return `approval of ${wait.tool} (call ${wait.call})`;
    case "question":
      return `an answer (call ${wait.call})`;
    case "command":
      return `a command: ${oneLine(String(wait.args.command), 100)}`;
    case "tool":
      return oneLine(wait.tool, 100);
    case "children":
      return `${plural(wait.runs.length, "run")} under it`;
    case "retry":
      return `its provider since ${moment(wait.since)}, with a retry at ${moment(wait.at)}: ${oneLine(wait.cause, 200)}`;
    case "machine":
      return `${wait.host}, the machine that has its files, which is away`;
    case "model":
      return "the model";
    case "queue":
      return "its turn to begin";
    case "stop":
      return "its work to stop";
  }
}
