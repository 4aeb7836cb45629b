import { type Cause, causeText } from "./causes.js";
import { activeMs } from "./clock.js";
import type { ApprovalRequest, Question, RefusedCall } from "./events.js";
import type { Departure } from "./replay.js";
import { isInOutage, openQuestion, type Run } from "./run.js";
import type { IgnoredSetting, Limits, ModelSettings, Workspace } from "./spec.js";
import type { Usage } from "./usage.js";

export interface PendingApproval extends ApprovalRequest {
  /** Unique in the tree of the run that shows it. */
  call: string;
  run: string;
}

export interface PendingQuestion extends Question {
  /** Unique in the tree of the run that shows it. */
  call: string;
  run: string;
}

export interface OutageView {
  cause: string;
  since: string;
  /** When the provider is next asked. */
  at: string;
}

/** A run as every front end returns it. Each kind adds its own fields, as optional ones. */
export interface RunView
  extends Pick<Run, "id" | "kind" | "status" | "answer" | "title" | "conversation" | "plan" | "steps" | "tool_calls">,
    Required<ModelSettings> {
  usage: Usage;
  /** The part of `usage` that went on calls which a crash, an outage or a stop wasted. It is an estimate. */
  lost_usage: Usage | null;
  pending_approvals: PendingApproval[];
  pending_questions: PendingQuestion[];
  /** The calls of the run and all under it that nobody was there to approve. */
  refused_calls: RefusedCall[];
  /** The agent gave up, or its calls were refused. The run takes a message, which it reads when it is resumed. */
  blocked: boolean;
  /** The longest wait for a provider, of the run or one under it. */
  outage: OutageView | null;
  /** Why the run is paused, failed, stopped or at a limit. */
  cause: string | null;
  cause_code: Cause["code"] | null;
  /** The turn that this one continues or was forked from. */
  follows: string | null;
  /** The size of the last request, and the model's window, in tokens. */
  context: { tokens: number; window: number | null };
  model: string;
  /** Which of its models go without which of `effort`, `temperature` and `max_output_tokens`. */
  ignored_settings: IgnoredSetting[];
  /** With a `replay/` model: the recording, and the first place where the run differs from it. */
  replay?: { run: string; departed: Departure | null };
  /** In a cluster, the machine that it was started from. */
  host?: string;
  cwd: string;
  roots: string[];
  /** Up to 200 files that the run and all under it changed: relative if in the first root, else absolute. */
  files_changed: string[];
  /** Where a fork or a `--worktree` run works. */
  workspace: Workspace | null;
  /** The id of the `work` task that the run is, or is under. */
  task?: string;
  limits: Limits;
  active_ms: number;
  created_at: string;
  updated_at: string;
}

/** `below` holds at least the runs under this one that wait for a person or a provider. */
export function viewOf(run: Run, below: readonly Run[], now: number): RunView {
  const callName = (id: string, call: string): string => `${id}/${call}`.slice(run.id.length + 1);
  const pending = [run, ...below].flatMap(({ id, approval }) => {
    if (!approval) return [];
    return { ...approval, call: callName(id, approval.call), run: id };
  });
  const questions = [run, ...below].flatMap((asker) => {
    const open = openQuestion(asker);
    if (!open) return [];
    return { call: callName(asker.id, open.call), run: asker.id, question: open.question, options: open.options };
  });
  return {
    ...run.result,
    id: run.id,
    kind: run.kind,
    status: run.status === "running" && pending.length + questions.length > 0 ? "waiting" : run.status,
    answer: run.answer,
    usage: run.total,
    lost_usage: run.total_parts?.lost ?? null,
    pending_approvals: pending,
    pending_questions: questions,
    refused_calls: (run.refused ?? []).map((refusal) => ({ ...refusal, call: callName(refusal.run, refusal.call) })),
    blocked: run.blocked ?? false,
    outage: outageOf([run, ...below]),
    cause: run.why && causeText(run.why),
    cause_code: run.why?.code ?? null,
    title: run.title,
    conversation: run.conversation,
    follows: run.follows?.run ?? null,
    plan: run.plan,
    context: { tokens: run.context_tokens, window: run.briefed?.window ?? null },
    model: run.spec.model,
    effort: run.spec.effort ?? null,
    temperature: run.spec.temperature ?? null,
    max_output_tokens: run.spec.max_output_tokens ?? null,
    ignored_settings: run.spec.ignored_settings ?? [],
    host: run.placement?.host,
    cwd: run.spec.cwd,
    roots: run.spec.roots,
    files_changed: run.files_changed.map((path) => shownPath(run, path)),
    workspace: run.spec.workspace ?? null,
    task: run.spec.task,
    limits: run.spec.limits,
    steps: run.steps,
    tool_calls: run.tool_calls,
    active_ms: activeMs(run, now),
    created_at: new Date(run.created_at).toISOString(),
    updated_at: new Date(run.updated_at).toISOString(),
  };
}

function outageOf(runs: readonly Run[]): OutageView | null {
  const [first] = runs.filter(isInOutage).sort((a, b) => a.outage.since - b.outage.since);
  if (!first) return null;
  const { cause, since, retry_at } = first.outage;
  return { cause, since: new Date(since).toISOString(), at: new Date(retry_at).toISOString() };
}

/** Working time for a screen that ticks between views. This one was made `ageMs` ago. */
export function elapsedMs({ status, outage, active_ms }: RunView, ageMs: number): number {
  return active_ms + (status === "running" && !outage ? ageMs : 0);
}

export function shownPath({ spec }: Run, path: string): string {
  const first = `${spec.roots[0]}/`;
  return path.startsWith(first) ? path.slice(first.length) : path;
}
