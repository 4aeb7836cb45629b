import { isAtWork, tick } from "./clock.js";
import { type Halt, type Journaled, type KindEvent, type LookupEvent, MAX_FILES_LISTED } from "./events.js";
import { isActive, isInOutage, keptTotal, openQuestion, providerKey, type Run, type RunState } from "./run.js";
import { addUsage, NO_USAGE } from "./usage.js";

const MAX_REFUSALS = 100;

export function newRun(started: Journaled<"started">): Run {
  const { run: id, at, title, spec, kind, follows, conversation, placement, own_worker } = started;
  return {
    id,
    kind,
    title,
    conversation: conversation ?? id,
    follows: follows ?? null,
    placement,
    own_worker,
    spec,
    status: "running",
    why: null,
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

/** `ofKinds` is what the kinds' own folds make of the event. */
export function applyEvent<State extends RunState>(run: State, event: Journaled, ofKinds: Partial<RunState>): State {
  const next: State = { ...run, ...changes(run, event), ...ofKinds, ...tick(run, event.at), updated_at: event.at };
  if (isActive(next)) next.status = next.approval || openQuestion(next) ? "waiting" : "running";
  if (next.status !== run.status) next.status_changes += 1;
  if ("usage" in event) next.usage = addUsage(run.usage, event.usage);
  return { ...next, ...totals(run, event) };
}

/** What an event does to the ancestors, nearest first, of the run that it took from `before` to `after`. */
export function applyAbove<State extends RunState>(
  ancestors: readonly State[],
  event: Journaled,
  before: RunState,
  after: RunState,
): State[] {
  const change = (holds: (below: RunState) => boolean): number => Number(holds(after)) - Number(holds(before));
  let working = event.type === "started" ? Number(isAtWork(after)) : change(isAtWork);
  return ancestors.map((run) => {
    const next = {
      ...run,
      ...(isActive(run) && { ...tick(run, event.at), updated_at: event.at }),
      ...totals(run, event),
      waiting_below: run.waiting_below + change(({ status }) => status === "waiting"),
      outages_below: (run.outages_below ?? 0) + change(isInOutage),
      // The children that an earlier release started were never counted in.
      working_children: Math.max(0, (run.working_children ?? 0) + working),
    };
    working = Number(isAtWork(next)) - Number(isAtWork(run));
    return next;
  });
}

type InTotals = "spent" | "refused" | "files_changed";

function totals(run: RunState, event: Journaled): Partial<RunState> {
  return {
    total: "usage" in event ? addUsage(run.total, event.usage) : run.total,
    total_parts: partsAfter(run, event),
    total_steps: run.total_steps + Number(event.type === "reply"),
    total_calls: run.total_calls + Number(event.type === "result"),
    answered:
      event.type === "reply" || event.type === "model_answered"
        ? including(run.answered ?? [], providerKey(event.model))
        : run.answered,
    files_changed:
      event.type === "files_changed"
        ? [...new Set([...run.files_changed, ...event.files])].slice(0, MAX_FILES_LISTED)
        : run.files_changed,
    refused: refusedAfter(run, event),
  };
}

function partsAfter(run: RunState, event: Journaled): RunState["total_parts"] {
  const { total_parts: parts } = run;
  if (event.type === "spent" && event.lost)
    return { lost: addUsage(parts?.lost ?? NO_USAGE, event.usage), kept: keptTotal(run) };
  return parts && "usage" in event ? { ...parts, kept: addUsage(parts.kept, event.usage) } : parts;
}

function refusedAfter({ id, blocked, refused }: RunState, event: Journaled): RunState["refused"] {
  if (event.type === "resumed" && event.run === id && blocked) return undefined;
  if (event.type !== "refused") return refused;
  const { key: call, run, tool, subject, needs_person } = event;
  return [...(refused ?? []), { call, run, tool, subject, needs_person }].slice(0, MAX_REFUSALS);
}

const NO_FAILURES = { failures: 0, broken_replies: undefined, outage: undefined };

function changes(run: RunState, event: Journaled): Partial<RunState> & Pick<Halt, "result"> {
  const { spec } = run;
  switch (event.type) {
    case "briefed":
      return { briefed: { briefing: event.briefing, window: event.window } };
    case "configured": {
      const { model, context, approve, planning } = event.changes;
      return {
        // A window that the user gave was the old model's.
        spec: { ...spec, ...(model && { context: undefined }), ...event.changes },
        ...((model || context) && { briefed: null, ...NO_FAILURES }),
        ...((approve || planning) && { approval: null }),
      };
    }
    case "compact_requested":
      return run.briefed && event.window ? { briefed: { ...run.briefed, window: event.window } } : {};
    case "compacted":
      return { compactions: run.compactions + 1, ...NO_FAILURES };
    case "submitted":
      return { submission: event.submission };
    case "launched": {
      const { key, harness, model, access, command, steps, read } = event;
      return { launch: { key, harness, model, access, command, steps, read }, launches: (run.launches ?? 0) + 1 };
    }
    case "launch_ended":
      return { launch: undefined };
    // The counts of failures stay, so that replies which keep breaking off are still backed off from.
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
      return {
        failures: run.failures + 1,
        broken_replies: (run.broken_replies ?? 0) + Number(event.broke_off ?? false),
        outage: { cause: event.cause, since: run.outage?.since ?? event.at, retry_at: event.at + event.delay_ms },
      };
    case "approval_requested": {
      const { call, tool, args, preview, blob, digest, changed } = event;
      return { approval: { call, tool, args, preview, blob, digest, changed } };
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
        approval: run.approval?.call === event.call ? null : run.approval,
        question: run.question?.call === event.call ? undefined : run.question,
      };
    case "granted":
      return { spec: { ...spec, roots: including(spec.roots, event.root), hosts: including(spec.hosts, event.host) } };
    case "stop_requested":
      return { status: "running", stopping: event.why, approval: null, question: undefined, resumed_at: event.at };
    case "halted":
      return {
        status: event.status,
        why: event.why ?? null,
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
        why: null,
        ...(run.blocked && { answer: null, result: undefined, blocked: undefined, gave_up: undefined }),
        ...NO_FAILURES,
        resumed_at: event.at,
        spec: { ...spec, limits: { ...spec.limits, ...event.limits } },
      };
    default:
      event.type satisfies
        | LookupEvent
        | InTotals
        | KindEvent
        | "started"
        | "call_started"
        | "notice"
        | "recovered"
        | "fault_fired";
      return {};
  }
}

function including(list: string[], item: string | undefined): string[] {
  return item === undefined || list.includes(item) ? list : [...list, item];
}
