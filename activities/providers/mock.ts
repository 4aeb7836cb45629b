import { type Message, NO_TOKENS, type Part, ProviderError } from "#engine";
import type { Provider } from "./provider.js";

const TOKENS = { ...NO_TOKENS, input_tokens: 600, output_tokens: 80 };

/** Replays the script that its fleet generated for it. */
export const mock: Provider = async ({ script, position, briefing, messages }) => {
  if (!script && briefing.tools.some(({ name }) => name === "search_run"))
    return { parts: [answerBySearch(messages.at(-1))], stop: "end", tokens: TOKENS };
  if (!script) throw new ProviderError("fatal", "A mock can only be a member of a fleet.");
  const { calls = [], text } = script[Math.min(position, script.length - 1)] ?? {};
  const parts: Part[] = text ? [{ type: "text", text }] : calls.map((call) => ({ type: "call", id: "", ...call }));
  return { parts, stop: "end", tokens: TOKENS };
};

/** A mock answers a question about its run by searching the run and returning the results. */
function answerBySearch(last: Message | undefined): Part {
  if (last?.role === "user")
    return { type: "call", id: "", name: "search_run", args: { query: last.text.slice(0, 1000) } };
  const found = last?.role === "results" ? last.results[0]?.text.replace(/^<\/?peer_data.*\n?/gm, "") : "";
  const text = `A mock cannot reason, so this is only a search of the run. Name a model with --to or /to.\n\n${found}`;
  return { type: "text", text };
}
