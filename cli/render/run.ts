import type { RunStatus, RunView, Usage } from "../../lib/client/index.js";
import { formatDuration } from "../../lib/engine/duration.js";
import { plural } from "../../lib/engine/text.js";
import { formatCost } from "../../lib/engine/usage.js";
import { screensOf } from "../kinds.js";
import type { Paint, Tone } from "./style.js";
import { callLabel, columns, costOr, count, label, span } from "./text.js";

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
    screensOf(run).callsModel ? String(run.steps) : "-",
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
  if (approval) return `? ${callLabel({ name: approval.tool, args: approval.args })}`;
  return cause ? `! ${cause}` : undefined;
}

export function usageLine({ input_tokens, cached_tokens, output_tokens, reasoning_tokens, cost_usd }: Usage): string {
  const share = (tokens: number, kind: string): string => (tokens > 0 ? ` (${count(tokens)} ${kind})` : "");
  const cost = costOr("price unknown", cost_usd);
  return `${count(input_tokens)} in${share(cached_tokens, "cached")}, ${count(output_tokens)} out${share(reasoning_tokens, "reasoning")}, ${cost}`;
}
