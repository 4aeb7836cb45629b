// The Chat Completions API of OpenRouter, Gemini, Ollama and local servers.
import type OpenAI from "openai";
import { callsOf, type Fields, type Message, type Part, type StopReason, type Tokens, textOf } from "#engine";
import { blocksOf, dataUrl, type Forms } from "./attachments.js";
import { callPart, parseObject, type StreamedCall } from "./calls.js";
import { incompleteReplyError } from "./failures.js";
import { openAiClient } from "./openai.js";
import type { Provider } from "./provider.js";
import { WireBody, wireJson } from "./transport.js";

type Delta = OpenAI.ChatCompletionChunk.Choice.Delta & {
  /** OpenRouter's, which must come back for a tool call to be accepted. */
  reasoning_details?: Fields[];
  reasoning_content?: string;
  reasoning?: string;
};

type CallDelta = OpenAI.ChatCompletionChunk.Choice.Delta.ToolCall;

const STOPS: Record<string, StopReason> = { length: "length", content_filter: "refusal" };

const body = new WireBody("messages", wireOf);

export const chat: Provider = async (request) => {
  const { endpoint, briefing, onText } = request;
  const client = openAiClient(request);
  const tools = briefing.tools.map((tool) => ({ type: "function" as const, function: tool }));
  const params: OpenAI.ChatCompletionCreateParamsStreaming = {
    model: endpoint.id,
    stream: true,
    stream_options: { include_usage: true },
    tools: tools.length > 0 ? tools : undefined,
    // tool_choice: "required" is not sent: with some chat templates, llama.cpp then only keeps the reply from ending.
    messages: [],
    // Claude caches nothing unless asked.
    ...(endpoint.name.startsWith("openrouter/anthropic/") && { cache_control: { type: "ephemeral" } }),
  };
  const options = body.options(params, request, [{ role: "system", content: briefing.system }]);

  const reply = new StreamedReply();
  let reason: string | undefined;
  let usage: (OpenAI.CompletionUsage & { cost?: number }) | undefined;
  for await (const chunk of await client.chat.completions.create(params, options)) {
    const choice = chunk.choices?.[0];
    const delta: Delta = choice?.delta ?? {};
    const thought = delta.reasoning_content || delta.reasoning || delta.reasoning_details?.length;
    if (delta.content || delta.tool_calls?.length || thought) onText(delta.content ?? "");
    reply.add(delta);
    reason = choice?.finish_reason || reason;
    usage = chunk.usage ?? usage;
  }
  if (!reason || reason === "error") throw incompleteReplyError(endpoint);
  const stop = reply.declined ? "refusal" : (STOPS[reason] ?? "end");
  // Other servers use this name for other things than dollars.
  const cost_usd = endpoint.provider === "openrouter" ? usage?.cost : undefined;
  return { parts: reply.parts(stop), stop, tokens: tokensOf(usage), cost_usd };
};

class StreamedReply {
  declined = false;
  private text = "";
  private readonly reasoning: Fields[] = [];
  private readonly calls: Array<StreamedCall & { index: number | undefined }> = [];

  add({ content, refusal, reasoning_details, tool_calls }: Delta): void {
    this.text += content || refusal || "";
    this.declined ||= Boolean(refusal);
    for (const detail of reasoning_details ?? []) this.addReasoning(detail);
    for (const piece of tool_calls ?? []) this.addCall(piece);
  }

  parts(stop: StopReason): Part[] {
    const { reasoning, text } = this;
    const calls = stop === "refusal" ? [] : this.calls;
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

const FORMS: Forms<OpenAI.ChatCompletionContentPart> = {
  text: (text) => ({ type: "text", text }),
  image: (file) => ({ type: "image_url", image_url: { url: dataUrl(file) } }),
  pdf: (file) => ({ type: "file", file: { filename: file.name, file_data: dataUrl(file) } }),
};

function wireOf(message: Message): OpenAI.ChatCompletionMessageParam[] {
  if (message.role === "user")
    return [{ role: "user", content: message.files ? blocksOf(message, FORMS) : message.text }];
  if (message.role === "results")
    return message.results.map(({ id, text }) => ({ role: "tool", tool_call_id: id, content: text }));

  const reasoning = message.parts.flatMap((part) => (part.type === "reasoning" ? [part.raw] : []));
  const calls = callsOf(message.parts).map(({ id, name, args, extra }) => ({
    ...extra,
    id,
    type: "function" as const,
    function: { name, arguments: wireJson(args) },
  }));
  return [
    {
      role: "assistant",
      content: textOf(message.parts) || null,
      ...(calls.length > 0 && { tool_calls: calls }),
      ...(reasoning.length > 0 && { reasoning_details: reasoning }),
    },
  ];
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
