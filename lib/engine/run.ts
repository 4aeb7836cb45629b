import type { Cause } from "./causes.js";
import type { ApprovalRequest, HaltStatus, Position, Question, RefusedCall, Submitted } from "./events.js";
import type { Launch } from "./harness.js";
import type { ResultOf, RunKind } from "./kind.js";
import type { Placement } from "./placement.js";
import type { Plan } from "./plan.js";
import type { TurnSpec } from "./spec.js";
import type { Usage } from "./usage.js";

export type RunStatus = "running" | "waiting" | HaltStatus;

/** A provider's failures since the run's last reply. Times are in epoch milliseconds. */
interface Outage {
  cause: string;
  since: number;
  retry_at: number;
}

/** The fold of a run's events, and its clock. The store keeps it beside the journal, in the same transaction. */
export type Run<Kind extends RunKind = RunKind> = { [K in Kind]: RunState & { kind: K; result?: ResultOf<K> } }[Kind];

/** What runs of all kinds have. */
export interface RunState {
  id: string;
  kind: RunKind;
  title: string;
  /** The id of the conversation's first turn. */
  conversation: string;
  follows: Position | null;
  placement?: Placement;
  /** Its tree is served by a process that serves no other, and that a `kill` fault may therefore kill. */
  own_worker?: true;
  /** As started, with the limits, roots and hosts that were added since. */
  spec: TurnSpec;
  status: RunStatus;
  why: Cause | null;
  answer: string | null;
  /** Set from a request to stop until the run has stopped. */
  stopping: Cause | null;
  approval: ApprovalRequest | null;
  /** Set from the question until the call has its result. */
  question?: Question & { answer?: string };
  /** The agent's reason, from its `give_up` until it carries on. */
  gave_up?: string;
  /** As in `Halt`. */
  blocked?: true;
  /** The first hundred of this run and all under it, since it was last resumed after being blocked. */
  refused?: RefusedCall[];
  briefed: { briefing: string; window: number } | null;
  plan: Plan | null;
  submission?: Submitted;
  /** The harness launch in progress, and how many the run has started. */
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
  /** How many of them came after the reply had begun. */
  broken_replies?: number;
  /** Failures that an experiment injected. They are counted apart, so that a real outage cannot change which call fails. */
  injected_failures?: number;
  outage?: Outage;
  /** The providers that have answered this run or one under it. */
  answered?: string[];
  status_changes: number;
  usage: Usage;
  /** Of this run and all under it. */
  total: Usage;
  /** The part of `total` that was lost, and the rest, once any is. A lost call's unknown cost must not spoil the rest. */
  total_parts?: { lost: Usage; kept: Usage };
  total_steps: number;
  total_calls: number;
  /** The absolute paths of the first `MAX_FILES_LISTED` files that this run and all under it changed. */
  files_changed: string[];
  /** How many runs under this one wait for a person. */
  waiting_below: number;
  /** How many wait for a provider. */
  outages_below?: number;
  /** How many of its own children are at work. */
  working_children?: number;
  /** Of a turn that has had a reply: its open calls that may wait for a child. With none, it is at work itself. */
  open_delegations?: number;
  /** Working time, up to `counted_to`. */
  active_ms: number;
  counted_to?: number;
  created_at: number;
  resumed_at: number;
  updated_at: number;
}

export function ofKind<Kind extends RunKind>(run: Run, kind: Kind | undefined): Run<Kind> {
  if (kind && run.kind !== kind) throw new Error(`Run ${run.id} is not a ${kind}`);
  return run as Run<Kind>;
}

/** What the run and all under it would have used undisturbed, which is what an experiment measures. */
export function keptTotal({ total, total_parts }: RunState): Usage {
  return total_parts?.kept ?? total;
}

export function openQuestion({ question }: RunState): Question | undefined {
  return question?.answer === undefined ? question : undefined;
}

/** What a model's name has before its id. Each harness counts as a provider. */
export function providerKey(model: string): string {
  return model.split("/", model.startsWith("harness/") ? 2 : 1).join("/");
}

export function isInOutage<State extends RunState>(run: State): run is State & { outage: Outage } {
  return run.status === "running" && run.outage !== undefined;
}

/** Whether the run should have a workflow. */
export function isActive({ status }: { status: RunStatus }): boolean {
  return ACTIVE.includes(status);
}

export function hasEnded(run: { status: RunStatus }): boolean {
  return !isActive(run) && run.status !== "paused";
}

/** The statuses of a run that should have a workflow. */
export const ACTIVE: readonly RunStatus[] = ["running", "waiting"];

/** The statuses of a run that has not ended. */
export const OPEN: readonly RunStatus[] = [...ACTIVE, "paused"];

// A child's id is its parent's, a slash and a name of its own.

export function isRoot(id: string): boolean {
  return !id.includes("/");
}

export function rootOf(id: string): string {
  return id.replace(/\/.*/, "");
}

/** Nearest first. */
export function ancestorsOf(id: string): string[] {
  const cut = id.lastIndexOf("/");
  return cut < 0 ? [] : [id.slice(0, cut), ...ancestorsOf(id.slice(0, cut))];
}

/** The conversation that all follow-ups about a run are turns of. No run's own id has a `#`. */
export function followUpsOf(run: string): string {
  return `${run}#follow-ups`;
}
