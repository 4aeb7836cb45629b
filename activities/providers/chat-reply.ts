// Reads a Chat Completions stream, which no two servers write alike.
import type OpenAI from "openai";
import { _iterSSEMessages as eventsOf } from "openai/core/streaming";
import { type Fields, type Part, ProviderError, type Reply, type StopReason, type Tokens } from "#engine";
import { callPart, parseObject, type StreamedCall } from "./calls.js";
import { incompleteReplyError } from "./failures.js";
import type { WireRequest } from "./provider.js";
import { ThinkTags } from "./think-tags.js";

type CallDelta = OpenAI.ChatCompletionChunk.Choice.Delta.ToolCall;
type Usage = OpenAI.CompletionUsage & { cost?: number };

interface Delta {
  content?: string | Array<{ type?: string; text?: string }> | null;
  refusal?: string | null;
  tool_calls?: CallDelta[];
  /** OpenRouter's, which must come back for a tool call to be accepted. */
  reasoning_details?: Fields[];
  reasoning_content?: string;
  reasoning?: string;
}

interface Chunk {
  choices?: Array<{ delta?: Delta; message?: Delta; finish_reason?: string | null; error?: unknown }>;
  usage?: Usage | null;
  x_groq?: { usage?: Usage };
  error?: unknown;
}

/** The fields in which servers give thinking as plain text. It goes back in the one that it came in. */
export const THOUGHT_FIELDS = ["reasoning_content", "reasoning"] as const;

const DONE = "[DONE]";
const CUT_OFF = /^(length|max_tokens|model_length|model_context_window_exceeded)$/i;
const FILTERED = /^(content_filter|sensitive)/;
const BROKEN = /^(error|network_error|abort|insufficient_system_resource)$/;

export async function readReply(response: Response, { endpoint, onProgress }: WireRequest): Promise<Reply> {
  const reply = new StreamedReply(onProgress);
  let reason = "";
  let usage: Usage | undefined;
  let isDone = false;
  for await (const data of dataOf(response)) {
    isDone ||= data.startsWith(DONE);
    if (isDone || !data.trim()) continue;
    const chunk = JSON.parse(data) as Chunk;
    const choice = chunk.choices?.[0];
    const error = chunk.error ?? choice?.error;
    // OpenRouter follows a reply that reached its output limit with an error that says so.
    if (error && !CUT_OFF.test(reason)) throw Object.assign(new Error("failed"), { error });
    reply.add(choice?.delta ?? choice?.message ?? {});
    reason = choice?.finish_reason || reason;
    usage = chunk.usage ?? chunk.x_groq?.usage ?? usage;
  }
  // A gateway may end a broken stream with [DONE], but it has no count of the tokens then.
  const isWhole = reason ? !BROKEN.test(reason) : isDone && usage?.completion_tokens && !reply.hasOpenCall;
  if (!isWhole) throw incompleteReplyError(endpoint);
  if (/malformed_function_call/i.test(reason))
    throw new ProviderError("transient", `${endpoint.name} wrote a call that is not valid.`, { malformed: true });

  const stop = reply.declined || FILTERED.test(reason) ? "refusal" : CUT_OFF.test(reason) ? "length" : "end";
  // Other servers use this name for other things than dollars.
  const cost_usd = endpoint.provider === "openrouter" ? usage?.cost : undefined;
  const refusal = FILTERED.test(reason) ? reason : undefined;
  return { parts: reply.parts(stop), stop, refusal, tokens: tokensOf(usage), cost_usd };
}

/** Not the SDK's own stream, which hides [DONE], and gives nothing for a reply or an error that comes as one body. */
async function* dataOf(response: Response): AsyncIterable<string> {
  if (response.headers.get("content-type")?.startsWith("application/json")) {
    const text = await response.text();
    yield* parseObject(text) ? [text, DONE] : dataOf(new Response(text));
  } else for await (const { data } of eventsOf(response, new AbortController())) yield data;
}

class StreamedReply {
  declined = false;
  private readonly text = new ThinkTags();
  private thought: { type: string; text: string } | undefined;
  private readonly reasoning: Fields[] = [];
  private readonly calls: Array<StreamedCall & { index: number | undefined }> = [];

  constructor(private readonly onProgress: WireRequest["onProgress"]) {}

  get hasOpenCall(): boolean {
    return this.calls.some(({ json }) => !parseObject(json.trim() || "{}"));
  }

  add(delta: Delta): void {
    const { content, refusal, reasoning_details: details, tool_calls } = delta;
    const text = Array.isArray(content)
      ? content.map((part) => (part.type === "text" ? part.text : "")).join("")
      : content || refusal || "";
    this.declined ||= Boolean(refusal);
    const field = THOUGHT_FIELDS.find((name) => delta[name] && typeof delta[name] === "string");
    const thought = (field && delta[field]) ?? "";
    if (field) this.thought = { type: field, text: (this.thought?.text ?? "") + thought };
    for (const detail of details ?? []) this.addReasoning(detail);
    for (const piece of tool_calls ?? []) this.addCall(piece);

    const written = text + thought + (tool_calls ?? []).map((call) => call.function?.arguments ?? "").join("");
    if (written || content?.length || details?.length || tool_calls?.length)
      this.onProgress(written.length, this.text.add(text));
  }

  parts(stop: StopReason): Part[] {
    const calls = stop === "refusal" ? [] : this.calls;
    const text = this.text.answer(stop === "end" && calls.length === 0);
    const reasoning = this.thought && this.reasoning.length === 0 ? [this.thought] : this.reasoning;
    return [
      ...reasoning.map((raw) => ({ type: "reasoning" as const, raw })),
      ...(text ? [{ type: "text" as const, text }] : []),
      ...calls.map((call) => callPart(call, stop === "length" && call === calls.at(-1))),
    ];
  }

  private addCall({ index, id, type: _, function: piece, ...extra }: CallDelta): void {
    const given: unknown = piece?.arguments ?? "";
    const next = {
      id: id ?? "",
      name: piece?.name ?? "",
      json: typeof given === "string" ? given : JSON.stringify(given),
    };
    let call = this.calls.findLast((open) => typeof index !== "number" || open.index === index);
    if (!call || startsAnother(call, next)) {
      call = { index, id: "", name: "", json: "" };
      this.calls.push(call);
    }
    call.id ||= next.id;
    call.name ||= next.name;
    call.json += next.json;
    for (const [name, value] of Object.entries(extra))
      if (value !== null) call.extra = { ...call.extra, [name]: value };
  }

  /** Text streams in pieces, and its signature covers the whole. */
  private addReasoning(detail: Fields): void {
    const last = this.reasoning.at(-1);
    if (detail.type !== "reasoning.text" || last?.type !== detail.type || last.index !== detail.index)
      this.reasoning.push(detail);
    else Object.assign(last, detail, { text: `${last.text ?? ""}${detail.text ?? ""}` });
  }
}

/** Servers repeat an index, an id or a name, or leave them out, so no one of them tells two calls apart. */
function startsAnother(open: StreamedCall, next: StreamedCall): boolean {
  if (!next.name || !open.name) return false;
  if (next.name !== open.name || (next.id && open.id && next.id !== open.id)) return true;
  return next.json.trimStart().startsWith("{") && parseObject(open.json) !== undefined;
}

function tokensOf(usage: OpenAI.CompletionUsage | undefined): Tokens {
  const input_tokens = usage?.prompt_tokens ?? 0;
  return {
    input_tokens,
    // Gemini counts thinking in the total alone.
    output_tokens: Math.max(usage?.completion_tokens ?? 0, (usage?.total_tokens ?? 0) - input_tokens),
    cached_tokens: usage?.prompt_tokens_details?.cached_tokens ?? 0,
    cache_write_tokens: usage?.prompt_tokens_details?.cache_write_tokens ?? 0,
    reasoning_tokens: usage?.completion_tokens_details?.reasoning_tokens ?? 0,
  };
}
