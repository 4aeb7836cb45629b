import type { Cause } from "./causes.js";
import type { Wake } from "./contract.js";
import type { Effect } from "./effects.js";
import type { Launch } from "./harness.js";
import type { ResultOf, RunKind, SetupOf } from "./kind.js";
import type { Fields, Reply, ToolSchema } from "./messages.js";
import type { Variables } from "./models.js";
import type { Nudge } from "./nudges.js";
import type { Placement } from "./placement.js";
import type { Plan } from "./plan.js";
import type { Departure } from "./replay.js";
import type { Limits, TurnSpec } from "./spec.js";
import type { Usage } from "./usage.js";

/** The statuses in which a run has no workflow. `resume` gives any but a completed run a new one. */
export type HaltStatus = "paused" | "completed" | "failed" | "stopped" | "limit";

export interface Halt {
  status: HaltStatus;
  why?: Cause;
  answer?: string;
  result?: ResultOf<RunKind>;
  /** The agent ended its turn with the task undone. The run takes a message, which it reads when it is resumed. */
  blocked?: true;
}

export interface Question {
  call: string;
  question: string;
  /** Suggestions. Any text is an answer. */
  options: string[];
}

/** A call that needed an approval when nobody was there to give one. */
export interface RefusedCall {
  call: string;
  run: string;
  tool: string;
  /** Its command, path or host, on one line. */
  subject: string;
  /** `--approve auto` would not have let it through. */
  needs_person: boolean;
}

export interface ApprovalRequest {
  call: string;
  tool: string;
  args: Fields;
  preview: string;
  /** Has the whole of a preview that is clipped in the journal. A run's view has the whole in `preview`. */
  blob?: string;
  /** A hash of the whole preview: an approval covers what was shown and nothing else. */
  digest: string;
  /** The call was asked about before, with another preview. An approval must then give the `digest`. */
  changed?: true;
}

/** A run's journal up to and including one event. */
export interface Position {
  run: string;
  seq: number;
}

export interface Attachment {
  name: string;
  media_type: string;
  blob: string;
}

/** A tool that is not built in. `address` is what its `source` needs to call it. */
export interface DiscoveredTool extends ToolSchema {
  effect: Effect;
  source: string;
  address: string[];
}

/** A folder at one moment, as two objects in its shadow git directory. */
export interface Snapshot {
  root: string;
  tree: string;
  /** What a tree cannot say: the paths left out, and permissions. */
  notes: string;
  /** The root is too large, so it holds only the files that the run has edited. */
  partial?: true;
}

/** What a finishing tool was given. A kind whose turns end in one may add to it. */
export interface Submitted {
  agent: string;
  value: string;
  unit?: string;
}

/** The kind of a run, with what it was asked to do. */
export type Assignment<Kind extends RunKind = RunKind> = { [K in Kind]: { kind: K; setup: SetupOf<K> } }[Kind];

/** The transcript begins with all up to `follows`. A fork has that, but a conversation of its own. */
export type Started<Kind extends RunKind = RunKind> = Assignment<Kind> & {
  title: string;
  /** For a run that calls no model itself, the template for its turns' specs. */
  spec: TurnSpec;
  follows?: Position;
  conversation?: string;
  placement?: Placement;
  own_worker?: true;
  /** Of a top-level run: what it keeps of its shell, for a server that carries it on after it has ended. */
  variables?: Variables;
};

export interface EnginePayloads {
  started: Started;
  configured: { changes: Partial<TurnSpec>; cause?: string };
  /** The extensions that the run began with, and what each listens for. */
  extended: { extensions: Array<{ name: string; hooks: string[]; policy: boolean }> };
  /** Written before a hook that must not fire twice. */
  hooked: { key: string };
  discovered: { tools: DiscoveredTool[] };
  /** `briefing` is the hash of a blob. The model reads `facts` after the turn's task. */
  briefed: { briefing: string; window: number; model: string; facts?: string };
  /** The instructions of folders that the model has just touched. `paths` are the files' real ones. */
  instructed: { key: string; paths: string[]; text: string };
  /** Waits in the run's inbox until a reply has read it. */
  message: { from: "user" | "outlast"; text: string; attachments?: Attachment[]; nudge?: Nudge["code"] };
  /** `read` is how many messages of the inbox the model was given. `model_call` keeps it from being counted as lost. */
  reply: Omit<Reply, "tokens" | "cost_usd"> & {
    step: number;
    model: string;
    usage: Usage;
    model_call?: string;
    read: number;
  };
  /**
   * A model call that was paid for although its reply is not in the transcript. It is `lost` if a crash, an outage or a
   * stop wasted it, and `estimated` if the provider gave no final count.
   */
  spent: { model: string; usage: Usage; key?: string; lost?: true; estimated?: true };
  launched: Launch;
  launch_ended: { key: string };
  /** A harness got a response from its model, for the first time or after an outage. Its step may come much later. */
  model_answered: { model: string };
  /** `injected` by an experiment, or `broke_off` after the reply had begun. */
  retrying: { step: number; cause: string; delay_ms: number; injected?: boolean; broke_off?: boolean };
  approval_requested: ApprovalRequest;
  /** `unattended`: it was refused because nobody was there to decide. */
  approval_decided: { call: string; digest: string; approved: boolean; note?: string; unattended?: boolean };
  /** `key` is the call. */
  refused: { key: string } & Omit<RefusedCall, "call" | "run">;
  question_asked: Question;
  question_answered: { call: string; answer: string };
  gave_up: { reason: string };
  submitted: { submission: Submitted };
  /** Written before an effect begins. `intent` is whatever its tool needs to finish it after a crash. */
  call_started: { call: string; intent: Fields };
  /** `text` is for the model and `details` for screens. `blob` holds the whole of a text that was clipped. */
  result: { call: string; tool: string; text: string; error: boolean; details?: Fields; blob?: string };
  /** When a provider has refused the prompt as too long, `window` is what its window must be. `whole` keeps no recent messages. */
  compact_requested: { by: "user" | "provider"; note?: string; window?: number; whole?: boolean };
  /** `text` takes the place of the transcript's first `dropped` messages, or handles that of its oldest `cleared` results. */
  compacted: { dropped: number; text: string; cleared?: number };
  /** The roots just before a call that may write. `only` is the one file that an edit can change. */
  baseline: { call: string; snapshots: Snapshot[]; only?: string };
  /** The roots just after that call. `files` are the absolute paths of the first `MAX_FILES_LISTED` that differ. */
  files_changed: { call: string; snapshots: Snapshot[]; files: string[] };
  /** A page that any agent of this tree fetched. `key` is its id as a document, and `blob` holds its text. */
  fetched: { key: string; url: string; title: string; blob: string };
  /** A specification that any agent of this tree loaded. `key` names the call, and `blob` holds the operations. */
  api_loaded: { key: string; name: string; blob: string };
  /** The next follow-up question does not continue from this one. */
  forgotten: Record<never, never>;
  planned: { plan: Plan };
  /** `key` names the call or round that started these runs. */
  spawned: { key: string; children: string[] };
  granted: { root?: string; host?: string };
  /** Said to the user once for each topic. */
  notice: { topic: string; text: string; departure?: Departure };
  /**
   * An experiment's fault, written once for its `key`. One that changes a reply or a result has the `actual` value and the
   * `injected` one, both clipped. `blob` then holds the whole of the first, and that reply or result the second.
   */
  fault_fired: {
    key: string;
    kind: string;
    step?: number;
    call?: string;
    actual?: string;
    injected?: string;
    blob?: string;
  };
  /** A new worker found the run in progress. */
  recovered: Record<never, never>;
  stop_requested: { why: Cause; key?: string };
  halted: Halt;
  resumed: { limits: Limits };
  /** `change` is the run's count of status changes. */
  notified: { change: number };
}

/** Each kind of run adds its own. */
export interface Payloads extends EnginePayloads {}

export type EventType = keyof Payloads;

export type RunEvent<T extends EventType = EventType> = { [K in T]: { type: K } & Payloads[K] }[T];

/** An event as it is read. `seq` orders it among all events, `at` is in epoch milliseconds, and `cause` is its `why` in words. */
export type Journaled<T extends EventType = EventType> = RunEvent<T> & {
  run: string;
  seq: number;
  at: number;
  cause?: string;
};

export const MAX_FILES_LISTED = 200;

const KEY_PREFIXES: Partial<Record<EventType, string>> = {
  approval_decided: "decision",
  call_started: "intent",
  files_changed: "files",
};

/** The fields that `keyOf` takes from an event of that type. */
export type KeyParts = Array<string | number>;
export function eventKey(type: EventType, ...parts: KeyParts): string {
  return [KEY_PREFIXES[type] ?? type, ...parts].join(":");
}

/** A run holds one event for each key, which is what makes a repeated write harmless. */
export function keyOf(event: RunEvent): string | null {
  switch (event.type) {
    case "started":
    case "discovered":
    case "extended":
      return event.type;
    case "reply":
      return eventKey(event.type, event.step);
    case "approval_decided":
      return eventKey(event.type, event.call, event.digest);
    case "call_started":
    case "result":
    case "baseline":
    case "files_changed":
      return eventKey(event.type, event.call);
    case "notice":
      return eventKey(event.type, event.topic);
    case "notified":
      return eventKey(event.type, event.change);
    default:
      return "key" in event ? eventKey(event.type, String(event.key)) : null;
  }
}

/** The workflow that an event wakes, if any. */
export function wakeFor({ type, run }: Journaled): Wake | undefined {
  if (type === "stop_requested") return { run, interrupt: true };
  // A child is started by its parent's workflow.
  if (type === "started") return run.includes("/") ? undefined : { run };
  return ["resumed", "approval_decided", "question_answered", "configured"].includes(type) ? { run } : undefined;
}

// A reader of the journal ends with `event.type satisfies` the groups and types that it skips. So a new type fails to
// compile until each reader handles it or it joins a group, and one from a later release is skipped at run time.
/** Looked up by the code that wrote it. It changes nothing in a run's state. */
export type LookupEvent =
  | "extended"
  | "instructed"
  | "hooked"
  | "discovered"
  | "baseline"
  | "fetched"
  | "api_loaded"
  | "forgotten"
  | "notified";

/** No transcript has a line for it. */
export type Bookkeeping =
  | LookupEvent
  | "briefed"
  | "spent"
  | "launched"
  | "launch_ended"
  | "model_answered"
  | "refused"
  | "gave_up"
  | "submitted"
  | "call_started"
  | "files_changed"
  | "compact_requested"
  | "granted"
  | "stop_requested";

/** A question to a person, or the answer. The call's result repeats the outcome. */
export type PromptEvent = "approval_requested" | "approval_decided" | "question_asked" | "question_answered";

/** Shown to the user, but not part of the conversation. */
export type InfoEvent = "configured" | "retrying" | "notice" | "recovered" | "spawned" | "fault_fired";

/** The kinds' own events, less those of the kind that is reading. */
export type KindEvent<Own = unknown> = Exclude<EventType, keyof EnginePayloads | keyof Own>;
