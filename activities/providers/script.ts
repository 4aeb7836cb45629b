import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, NO_TOKENS, oneLine, type Part, ProviderError, type Script } from "#engine";
import { readScript } from "../../lib/system/scripts.js";
import type { Provider } from "./provider.js";

/** Picks its reply by position in the conversation, so a call that is repeated after a crash gets the same one. */
export const script: Provider = async ({ endpoint, messages, position, signal, onProgress }) => {
  const opening = messages.flatMap((each) => (each.role === "user" && !each.instructed ? each.text : []))[0] ?? "";
  const { text = "", calls = [], delay_ms = 0 } = replyAt(endpoint.id, opening, position);
  if (delay_ms > 0) await sleep(delay_ms, undefined, { signal });
  onProgress(text.length, text);
  const parts: Part[] = calls.map(({ name, args }) => ({ type: "call", id: "", name, args }));
  return { parts: text ? [{ type: "text", text }, ...parts] : parts, stop: "end", tokens: NO_TOKENS };
};

function replyAt(path: string, opening: string, position: number): Script[number] {
  try {
    const replies = readScript(path).filter(({ task = "" }) => opening.startsWith(task));
    if (replies.length === 0) throw new Error(`${path} has no reply for the task "${oneLine(opening, 60)}".`);
    // A script that ends in an answer starts over for the conversation's next turn.
    const reply = replies[replies.at(-1)?.calls?.length ? position : position % replies.length];
    if (!reply)
      throw new Error(`${path} has no reply ${position + 1}. End the script with a reply that has only text.`);
    return reply;
  } catch (error) {
    throw new ProviderError("fatal", messageOf(error));
  }
}
