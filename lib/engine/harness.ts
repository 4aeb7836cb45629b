// A turn that runs on a third-party agent loop.

import { type Fields, type Message, sizeOf, type UserMessage } from "./messages.js";
import type { TurnSpec } from "./spec.js";
import { clip } from "./text.js";
import type { Tokens } from "./usage.js";

/** `write` and `read` are with the harness's own tools. With `lent` it has Outlast's, and no others. */
export type Access = "write" | "read" | "lent";

/** One execution of a harness, from a prompt to an answer. It is journaled before it begins. */
export interface Launch {
  /** Also the id of its checkpoint. */
  key: string;
  harness: string;
  model: string;
  access: Access;
  /** The key of the command that is reserved for its process. */
  command: string;
  /** The run's steps before it. */
  steps: number;
  /** How many messages of the inbox its prompt holds. */
  read: number;
}

/** Progress that a harness reports while it runs. */
export type HarnessReport =
  /** What follows the last call is the answer. */
  | { type: "text"; text: string }
  /** These two are of its own tools. */
  | { type: "call"; id: string; name: string; args: Fields }
  | { type: "result"; id: string; text: string; error: boolean }
  /** Since the last such report. Cached tokens are a part of the input. `model` is the one that a CLI really used. */
  | { type: "usage"; tokens: Partial<Tokens>; cost_usd?: number; model?: string };

/** As in `mine@extension:MODEL`. So a fleet can be read before any extension has loaded. */
export const USERS_BACKENDS = ["extension", "client"];

/** The model of a harness that finds its own: `harness/codex` for its usual one, or `harness/codex/ID`. */
export function harnessModel(harness: string, id: string): string {
  return id ? `harness/${harness}/${id}` : `harness/${harness}`;
}

/** The harness whose login pays for a model such as `copilot/ID`. It drives that model with Outlast's tools alone. */
export function loginOf(model: string): string | undefined {
  return /^(codex|copilot)\//.exec(model)?.[1];
}

export function parseHarnessModel(model: string): { harness: string; id: string | undefined } | undefined {
  const [, harness, id] = /^harness\/([^/]+)(?:\/(.+))?$/s.exec(loginOf(model) ? `harness/${model}` : model) ?? [];
  return harness === undefined ? undefined : { harness, id };
}

/** Undefined for a turn on Outlast's own loop. */
export function harnessOf({ harness, model }: Pick<TurnSpec, "harness" | "model">): string | undefined {
  return parseHarnessModel(model)?.harness ?? harness;
}

export function accessOf({ model, tools, roots, read_only, no_edits, planning, approve }: TurnSpec): Access {
  if (tools || roots.length === 0 || loginOf(model)) return "lent";
  return read_only || no_edits || planning || approve === "off" ? "read" : "write";
}

/** The harness of a turn that works with that harness's tools, which Outlast can neither approve nor confine. */
export function harnessWithOwnTools(spec: TurnSpec): string | undefined {
  return accessOf(spec) === "lent" ? undefined : harnessOf(spec);
}

/** Why a harness that lacks an access is refused, after its name. */
export const LACKS: Record<Access, string> = {
  write: "has no tools of its own, so it can only take a seat in a fleet",
  read: "cannot be kept to reading, so it can only do work under --approve auto",
  lent: "cannot have its own file and shell tools turned off, so it cannot take a seat in a fleet or answer a follow-up",
};

const MAX_HISTORY_LENGTH = 100_000;
const MAX_CALL_LENGTH = 2000;
/** The latest messages are kept whole up to this length in all, since the work goes on from them. */
const MAX_RECENT_LENGTH = 40_000;

/** A harness keeps nothing between launches: the journal is the only record, so forks and model changes still work. */
export function promptOf(history: readonly Message[], inbox: readonly UserMessage[]): string {
  const unread = inbox.map(withFiles).join("\n\n");
  if (history.length === 0) return unread;
  let room = MAX_RECENT_LENGTH;
  const newestFirst = [...history].reverse().map((message) => {
    room -= sizeOf(message);
    return historyText(message, room >= 0 ? MAX_RECENT_LENGTH : MAX_CALL_LENGTH);
  });
  const earlier = clip(newestFirst.reverse().flat().join("\n\n"), MAX_HISTORY_LENGTH);
  const next = unread || "You were cut off there. Check what the last calls did, and carry on without repeating them.";
  return `This is the conversation so far.\n\n<conversation>\n${earlier}\n</conversation>\n\n${next}`;
}

function withFiles({ text, files = [] }: UserMessage): string {
  const texts = files.filter(({ media_type }) => media_type === "text/plain");
  return [...texts.map(({ name, data }) => `The attached file ${name}:\n\n${data}`), text].join("\n\n");
}

function historyText(message: Message, limit: number): string[] {
  if (message.role === "user") return [`The user: ${withFiles(message)}`];
  if (message.role === "results") return message.results.map(({ text }) => `Result: ${clip(text, limit)}`);
  return message.parts.flatMap((part) => {
    if (part.type === "call") return `You called ${part.name} ${clip(JSON.stringify(part.args), limit)}`;
    return part.type === "text" ? `You: ${part.text}` : [];
  });
}
