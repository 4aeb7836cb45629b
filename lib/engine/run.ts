import type { FaultCounts } from "../kinds/fleet/fired.js";
import type { BoardSeen, FullSubmission } from "../kinds/fleet/model.js";
import { tick } from "./clock.js";
import type { RunKind } from "./contract.js";
import {
  type ApprovalRequest,
  type Journaled,
  MOST_FILES_LISTED,
  type Position,
  type Question,
  type RefusedCall,
  type RestStatus,
} from "./events.js";
import type { Launch } from "./harness.js";
import type { Fields } from "./messages.js";
import type { Placement } from "./placement.js";
import type { Plan } from "./plan.js";
import type { TurnSpec } from "./spec.js";
import { addUsage, NO_USAGE, type Usage } from "./usage.js";

const MOST_REFUSALS = 100;

export type RunStatus = "running" | "waiting" | RestStatus;

/** A provider's failures since the run's last reply. Times are in epoch milliseconds. */
export interface Outage {
  cause: string;
  since: number;
  retry_at: number;
  /** How many of them came after the reply had begun. */
  broken_replies: number;
}

/** The fold of a run's events, and its clock. The store keeps it beside the journal, in the same transaction. */
export interface Run {
  /** A child's id is its parent's, a slash and a name of its own. */
  id: string;
  kind: RunKind;
  title: string;
  /** The id of the conversation's first turn. */
  conversation: string;
  follows: Position | null;
  placement?: Placement;
  /** As started, with the limits, roots and hosts that were added since. */
  spec: TurnSpec;
  status: RunStatus;
  cause: string | null;
  answer: string | null;
  /** Set from a request to stop until the run has stopped. */
  stopping: string | null;
  approval: ApprovalRequest | null;
  /** Set from the asking until the call has its result. */
  question?: Question & { answer?: string };
  /** The agent's reason, from its `give_up` until it carries on. */
  gave_up?: string;
  /** As in `Halt`. */
  blocked?: true;
  /** The first `MOST_REFUSALS` of this run and all under it, since it was last resumed after being blocked. */
  refused?: RefusedCall[];
  briefed: { briefing: string; window: number } | null;
  plan: Plan | null;
  result?: Fields;
  /** These five are a fleet member's. */
  faults_fired?: FaultCounts;
  arrivals?: number;
  submission?: FullSubmission;
  board_seen?: BoardSeen;
  searches?: number;
  /** The foreign loop that is at work, and how many the run has begun. */
  launch?: Launch;
  launches?: number;
  steps: number;
  tool_calls: number;
  children: number;
  compactions: number;
  /** The input tokens of the last model call. */
  context_tokens: number;
  /** Messages that no reply has read yet. */
  unread: number;
  /** Provider failures since the last reply. A lost heartbeat is not one. */
  failures: number;
  /** Those that an experiment injected. They are counted apart, so that a real outage cannot change which call fails. */
  injected_failures?: number;
  outage?: Outage;
  /** The providers that have answered this run or one under it. */
  answered?: string[];
  status_changes: number;
  usage: Usage;
  /** Of this run and all under it. */
  total: Usage;
  total_steps: number;
  total_calls: number;
  /** The absolute paths of the first `MOST_FILES_LISTED` files that this run and all under it changed. */
  files_changed: string[];
  /** How many runs under this one wait for a person. Its clock stands meanwhile. */
  waiting_below: number;
  /** How many wait for a provider. */
  outages_below?: number;
  /** Working time, up to `counted_to`. */
  active_ms: number;
  counted_to?: number;
  created_at: number;
  resumed_at: number;
  updated_at: number;
}

export function newRun({
  run: id,
  at,
  title,
  spec,
  kind,
  follows,
  conversation,
  placement,
}: Journaled<"started">): Run {
  return {
    id,
    kind: kind ?? "turn",
    title,
    conversation: conversation ?? id,
    follows: follows ?? null,
    placement,
    spec,
    status: "running",
    cause: null,
    answer: null,
    stopping: null,
    approval: null,
    briefed: null,
    plan: null,
    steps: 0,
    tool_calls: 0,
    children: 0,
    compactions: 0,
    context_tokens: 0,
    unread: 0,
    failures: 0,
    status_changes: 0,
    usage: NO_USAGE,
    total: NO_USAGE,
    total_steps: 0,
    total_calls: 0,
    files_changed: [],
    waiting_below: 0,
    active_ms: 0,
    created_at: at,
    resumed_at: at,
    updated_at: at,
  };
}

export function applyEvent(run: Run, event: Journaled): Run {
  const next: Run = { ...run, ...changes(run, event), ...tick(run, event.at), updated_at: event.at };
  if (isActive(next)) next.status = next.approval || openQuestion(next) ? "waiting" : "running";
  if (next.status !== run.status) next.status_changes += 1;
  if ("usage" in event) next.usage = addUsage(run.usage, event.usage);
  return { ...next, ...totals(run, event) };
}

/** What an event does to a run above the one that it took from `before` to `after`. */
export function applyBelow(run: Run, event: Journaled, before: Run, after: Run): Run {
  const change = (holds: (below: Run) => boolean): number => Number(holds(after)) - Number(holds(before));
  return {
    ...run,
    ...(isActive(run) && { ...tick(run, event.at), updated_at: event.at }),
    ...totals(run, event),
    waiting_below: run.waiting_below + change(({ status }) => status === "waiting"),
    outages_below: (run.outages_below ?? 0) + change(isInOutage),
  };
}

function totals(run: Run, event: Journaled): Partial<Run> {
  return {
    total: "usage" in event ? addUsage(run.total, event.usage) : run.total,
    total_steps: run.total_steps + Number(event.type === "reply"),
    total_calls: run.total_calls + Number(event.type === "result"),
    answered:
      event.type === "reply" || event.type === "model_answered"
        ? including(run.answered ?? [], providerOf(event.model))
        : run.answered,
    files_changed:
      event.type === "files_changed"
        ? [...new Set([...run.files_changed, ...event.files])].slice(0, MOST_FILES_LISTED)
        : run.files_changed,
    refused: refusedAfter(run, event),
  };
}

function refusedAfter({ id, blocked, refused }: Run, event: Journaled): Run["refused"] {
  if (event.type === "resumed" && event.run === id && blocked) return undefined;
  if (event.type !== "refused") return refused;
  const { key: call, run, tool, subject, needs_person } = event;
  return [...(refused ?? []), { call, run, tool, subject, needs_person }].slice(0, MOST_REFUSALS);
}

export function openQuestion({ question }: Run): Question | undefined {
  return question?.answer === undefined ? question : undefined;
}

const NO_FAILURES = { failures: 0, outage: undefined };

function changes(run: Run, event: Journaled): Partial<Run> {
  const { spec } = run;
  switch (event.type) {
    case "briefed":
      return { briefed: { briefing: event.briefing, window: event.window } };
    case "configured": {
      const { model, context, approve } = event.changes;
      return {
        // A window that the user gave was the old model's.
        spec: { ...spec, ...(model && { context: undefined }), ...event.changes },
        ...((model || context) && { briefed: null, ...NO_FAILURES }),
        ...(approve && { approval: null }),
      };
    }
    case "compact_requested":
      return run.briefed && event.window ? { briefed: { ...run.briefed, window: event.window } } : {};
    case "compacted":
      return { compactions: run.compactions + 1, ...NO_FAILURES };
    case "arrived":
      return { arrivals: Number(event.key) };
    case "fault_fired":
      return { faults_fired: { ...run.faults_fired, [event.kind]: (run.faults_fired?.[event.kind] ?? 0) + 1 } };
    case "submitted":
      return { submission: event.submission };
    case "board_seen":
      return {
        board_seen: {
          version: event.version,
          told: event.told,
          step: event.step,
          earlier: event.earlier,
          bounced: event.bounced ?? run.board_seen?.bounced,
        },
      };
    case "launched": {
      const { key, harness, model, access, command, steps, read } = event;
      return { launch: { key, harness, model, access, command, steps, read }, launches: (run.launches ?? 0) + 1 };
    }
    case "launch_ended":
      return { launch: undefined };
    // The count of failures stays, so that replies which keep breaking off are still backed off from.
    case "model_answered":
      return { outage: undefined };
    case "planned":
      return { plan: event.plan };
    case "spawned":
      return { children: run.children + event.children.length };
    case "message":
      return { unread: run.unread + 1 };
    case "reply":
      return {
        steps: event.step,
        unread: run.unread - event.read,
        ...NO_FAILURES,
        injected_failures: undefined,
        gave_up: undefined,
        context_tokens: event.usage.input_tokens,
      };
    case "retrying":
      if (event.injected) return { injected_failures: (run.injected_failures ?? 0) + 1 };
      return { failures: run.failures + 1, outage: outageAfter(run, event) };
    case "approval_requested": {
      const { call, tool, args, preview, digest } = event;
      return { approval: { call, tool, args, preview, digest } };
    }
    case "approval_decided":
      return { approval: null };
    case "question_asked":
      return { question: { call: event.call, question: event.question, options: event.options } };
    case "question_answered":
      return { question: run.question && { ...run.question, answer: event.answer } };
    case "gave_up":
      return { gave_up: event.reason };
    case "result":
      return {
        tool_calls: run.tool_calls + 1,
        ...(event.tool === "web_search" && { searches: (run.searches ?? 0) + 1 }),
        approval: run.approval?.call === event.call ? null : run.approval,
        question: run.question?.call === event.call ? undefined : run.question,
      };
    case "granted":
      return { spec: { ...spec, roots: including(spec.roots, event.root), hosts: including(spec.hosts, event.host) } };
    case "stop_requested":
      return { status: "running", stopping: event.cause, approval: null, question: undefined, resumed_at: event.at };
    case "halted":
      return {
        status: event.status,
        cause: event.cause ?? null,
        answer: event.answer ?? null,
        result: event.result,
        stopping: null,
        approval: event.status === "paused" ? run.approval : null,
        question: event.status === "paused" || !openQuestion(run) ? run.question : undefined,
        blocked: event.blocked,
      };
    case "resumed":
      return {
        status: "running",
        cause: null,
        ...(run.blocked && { answer: null, result: undefined, blocked: undefined, gave_up: undefined }),
        ...NO_FAILURES,
        resumed_at: event.at,
        spec: { ...spec, limits: { ...spec.limits, ...event.limits } },
      };
    default:
      return {};
  }
}

function outageAfter({ outage }: Run, { at, cause, delay_ms, broke_off }: Journaled<"retrying">): Outage {
  const broken_replies = (outage?.broken_replies ?? 0) + Number(broke_off ?? false);
  return { cause, since: outage?.since ?? at, retry_at: at + delay_ms, broken_replies };
}

/** What a model's name has before its id. Each harness counts as a provider. */
export function providerOf(model: string): string {
  return model.split("/", model.startsWith("harness/") ? 2 : 1).join("/");
}

export function isInOutage(run: Run): run is Run & { outage: Outage } {
  return run.status === "running" && run.outage !== undefined;
}

function including(list: string[], item: string | undefined): string[] {
  return item === undefined || list.includes(item) ? list : [...list, item];
}

/** Whether the run should have a workflow. */
export function isActive({ status }: { status: RunStatus }): boolean {
  return status === "running" || status === "waiting";
}

export function hasEnded(run: { status: RunStatus }): boolean {
  return !isActive(run) && run.status !== "paused";
}

export function isRoot(id: string): boolean {
  return !id.includes("/");
}

export function rootOf(id: string): string {
  return id.replace(/\/.*/, "");
}

/** The statuses of a run that should have a workflow. */
export const ACTIVE: readonly RunStatus[] = ["running", "waiting"];

/** The statuses of a run that has not ended. */
export const OPEN: readonly RunStatus[] = [...ACTIVE, "paused"];

/** Nearest first. */
export function ancestorsOf(id: string): string[] {
  const cut = id.lastIndexOf("/");
  return cut < 0 ? [] : [id.slice(0, cut), ...ancestorsOf(id.slice(0, cut))];
}
