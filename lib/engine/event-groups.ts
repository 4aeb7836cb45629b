// A reader of the journal ends with `event.type satisfies` the groups and types that it skips. So a new type fails to
// compile until each reader handles it or it joins a group, and one from a later release is skipped at run time.
import type { EnginePayloads, EventType } from "./events.js";

/** Looked up by the code that wrote it. It changes nothing in a run's state. */
export type LookupEvent =
  "extended" | "hooked" | "discovered" | "baseline" | "fetched" | "api_loaded" | "forgotten" | "notified";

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
export type InfoEvent = "configured" | "retrying" | "notice" | "recovered" | "spawned";

/** The kinds' own events, less those of the kind that is reading. */
export type KindEvent<Own = unknown> = Exclude<EventType, keyof EnginePayloads | keyof Own>;
