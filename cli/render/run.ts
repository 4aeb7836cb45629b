import {
  faultLine,
  firstFew,
  formatCost,
  formatDuration,
  hasEnded,
  oneLine,
  planText,
  plural,
  printable,
} from "#engine";
import type { RunStatus, RunTree, RunView, Usage, WaitingFor } from "../../lib/client/index.js";
import { clientOf } from "../../lib/client/kinds.js";
import { countsText } from "../../lib/kinds/fleet/faults.js";
import { screensOf } from "../kinds.js";
import { approvalLabel, pendingBlock, pendingHint } from "./approval.js";
import { columns, costOr, count, indent, label, type Paint, span, type Tone } from "./text.js";

const MAX_OUTCOME_LENGTH = 300;

export const STATUS_TONES: Record<RunStatus, Tone> = {
  running: "cyan",
  waiting: "yellow",
  paused: "yellow",
  limit: "yellow",
  stopped: "yellow",
  completed: "green",
  failed: "red",
};

/** Steps, tokens, cost and time, without those that there is nothing to say about. */
export function figures(run: RunView): string {
  const { usage, active_ms } = run;
  const tokens = usage.input_tokens + usage.output_tokens;
  const all = [
    screensOf(run).size?.(run),
    tokens > 0 && plural(tokens, "token"),
    usage.cost_usd && formatCost(usage.cost_usd),
    formatDuration(active_ms),
  ];
  return all.filter(Boolean).join(" · ");
}

export function runLine(run: RunView, paint: Paint): string {
  return `${run.id} ${paint(STATUS_TONES[run.status], run.status)} ${paint("dim", `· ${figures(run)}`)}`;
}

export function runTable(runs: readonly RunView[], now: number, width: number): string {
  const cells = runs.map((run) => [
    run.id,
    run.status,
    `${span(now - Date.parse(run.created_at))} ago`,
    screensOf(run).callsModel ? String(run.steps) : (screensOf(run).progress?.(run) ?? "-"),
    costOr("?", run.usage.cost_usd),
  ]);
  const header = ["RUN", "STATUS", "STARTED", "STEPS", "COST", "TASK"];
  const left = Math.max(20, width - columns([header, ...cells]).indexOf("TASK") - 1);
  const tasks = runs.map((run) => {
    const [title, outcome] = [screensOf(run).title?.(run) ?? run.title, outcomeOf(run)];
    if (!outcome) return label(title, left);
    const task = label(title, Math.max(Math.floor(left / 3), left - outcome.length - 2));
    return `${task}  ${label(outcome, Math.min(MAX_OUTCOME_LENGTH, left - task.length - 2))}`;
  });
  return columns([header, ...cells.map((row, index) => [...row, tasks[index] ?? ""])]);
}

/** What the run needs of a person, or else why it halted. */
export function outcomeOf({
  pending_questions: [asked],
  pending_approvals: [approval],
  cause,
}: RunView): string | undefined {
  if (asked) return `? ${asked.question}`;
  if (approval) return `? ${approvalLabel(approval)}`;
  return cause ? `! ${cause}` : undefined;
}

export function usageLine({ input_tokens, cached_tokens, output_tokens, reasoning_tokens, cost_usd }: Usage): string {
  const share = (tokens: number, kind: string): string => (tokens > 0 ? ` (${count(tokens)} ${kind})` : "");
  const cost = costOr("price unknown", cost_usd);
  return `${count(input_tokens)} in${share(cached_tokens, "cached")}, ${count(output_tokens)} out${share(reasoning_tokens, "reasoning")}, ${cost}`;
}

// What `outlast show` prints.
const MAX_FILES = 10;
const MAX_FAULTS = 10;

/** The rows that every kind's sheet has. Those with nothing to say are empty. */
export function commonFacts(run: RunView): string[][] {
  const { max_steps, max_tool_calls, max_tokens, max_cost_usd, max_wall_ms } = run.limits;
  const limits = [
    max_steps && plural(max_steps, "step"),
    max_tool_calls && plural(max_tool_calls, "tool call"),
    max_tokens && plural(max_tokens, "token"),
    max_cost_usd && formatCost(max_cost_usd),
    max_wall_ms && formatDuration(max_wall_ms),
  ];
  const isUsed = (name: string): boolean =>
    !run.ignored_settings.some(({ model, setting }) => model === run.model && setting === name);
  const settings = [
    run.effort && isUsed("effort") && `effort ${run.effort}`,
    run.temperature !== null && isUsed("temperature") && `temperature ${run.temperature}`,
    run.max_output_tokens && isUsed("max_output_tokens") && `replies of up to ${run.max_output_tokens} tokens`,
  ];
  return [
    ["Settings", settings.filter(Boolean).join(", ")],
    ["Started", new Date(run.created_at).toLocaleString()],
    ["Calls", screensOf(run).callsModel ? String(run.tool_calls) : ""],
    ["Usage", usageLine(run.usage)],
    ["Lost", run.lost_usage ? `about ${usageLine(run.lost_usage)} of that, on calls that were cut off` : ""],
    ["Limits", limits.filter(Boolean).join(", ")],
  ];
}

export function runSheet(run: RunTree, paint: Paint): string {
  const own = screensOf(run);
  const facts = [
    ...(own.facts?.(run) ?? [
      ["Task", run.title],
      ["Model", run.model],
      ["Folders", run.roots.join(", ")],
    ]),
    ...commonFacts(run),
    ...faultFacts(run),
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

/** A fleet has its own rows and warnings. */
export function unfiredNotices(run: RunView): string[] {
  const counts = run.kind === "fleet" || !hasEnded(run) ? [] : Object.entries(run.faults_fired ?? {});
  return counts.flatMap(([kind, times]) => (times === 0 ? `The ${kind} fault never fired.` : []));
}

function faultFacts(run: RunTree): string[][] {
  if (run.kind === "fleet" || !run.faults_fired) return [];
  const metIn = (part: RunTree): string[][] => [
    ...(part.injections ?? []).map(({ actual, injected, ...where }) => [
      `${faultLine(where)}${part === run ? "" : ` of ${part.id}`}`,
      ...(actual === undefined ? [] : [`  true:  ${label(actual, 100)}`, `  given: ${label(injected ?? "", 100)}`]),
    ]),
    ...part.children.flatMap(metIn),
  ];
  const met = metIn(run);
  const more = met.length > MAX_FAULTS ? [`and ${met.length - MAX_FAULTS} more, which \`outlast logs\` has`] : [];
  return [
    ["Faults", `${countsText(run.faults_fired)}, seed ${run.seed}`],
    ...[...met.slice(0, MAX_FAULTS).flat(), ...more, ...unfiredNotices(run)].map((line) => ["", line]),
  ];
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

export function waitLine(wait: WaitingFor): string {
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
