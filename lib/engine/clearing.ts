// Old tool results are most of a long history, and the journal still has them. So they go before any summary is written.

import { sumBy } from "./groups.js";
import type { Message, ResultPart } from "./messages.js";
import { charactersIn } from "./usage.js";

/** Every step pays for the whole history, so a larger window is cleared here too, unless the user gave its size. */
export const CLEAR_AT_TOKENS = 200_000;
const MAX_KEPT_TOKENS = 40_000;
/** Clearing breaks the provider's cache, so it waits until it frees this much of the request. */
const MIN_SHARE_FREED = 0.4;
/** A shorter result is hardly longer than the note that would replace it. */
const MIN_CHARACTERS = 400;

/** These results are the user's words, or instructions that the model still follows. */
export const NEVER_CLEARED = ["ask_user", "read_skill", "load_tools"];

/** How many of the oldest results to clear from a request of `tokens`. It is 0 if that would free too little. */
export function resultsToClear(messages: readonly Message[], tokens: number): number {
  // The model has yet to read the results of its last reply.
  const lastReply = messages.findLastIndex(({ role }) => role === "assistant");
  const old = resultsIn(messages.slice(0, Math.max(0, lastReply))).filter(isClearable);
  const lengthOf = (results: ResultPart[]): number => sumBy(results, ({ text }) => text.length);
  let room = charactersIn(Math.min(MAX_KEPT_TOKENS, tokens / 4)) - lengthOf(resultsIn(messages.slice(lastReply)));
  const count =
    1 +
    old.findLastIndex(({ text }) => {
      room -= text.length;
      return room < 0;
    });
  const gone = old.slice(0, count);
  return lengthOf(gone) - lengthOf(gone.map(cleared)) >= charactersIn(tokens * MIN_SHARE_FREED) ? count : 0;
}

export function withResultsCleared(messages: readonly Message[], count: number): Message[] {
  const gone = new Set(resultsIn(messages).filter(isClearable).slice(0, count));
  return messages.map((message) =>
    message.role === "results"
      ? { ...message, results: message.results.map((result) => (gone.has(result) ? cleared(result) : result)) }
      : message,
  );
}

function resultsIn(messages: readonly Message[]): ResultPart[] {
  return messages.flatMap((message) => (message.role === "results" ? message.results : []));
}

function isClearable({ handle, text }: ResultPart): boolean {
  return handle !== undefined && text.length >= MIN_CHARACTERS;
}

function cleared({ id, error, handle }: ResultPart): ResultPart {
  return { id, error, text: `[Cleared to save room. view_file and grep take ${handle} as a path.]` };
}
