// Anthropic's Messages API.
import Anthropic from "@anthropic-ai/sdk";
import { type Message, type Part, ProviderError, type Reply, type StopReason, type Tokens } from "#engine";
import { blocksOf, type Forms } from "./attachments.js";
import { callPart } from "./calls.js";
import { incompleteReplyError } from "./failures.js";
import type { ModelRequest, Provider } from "./provider.js";
import { clientOptions, WireBody } from "./transport.js";

const MAX_OUTPUT_TOKENS = 32_000;
const THINKING_BUDGET = 8000;
/** These models need a thinking budget, which later models refuse. */
const BUDGETED_THINKING = /claude-(haiku|sonnet|opus)-4(-[015])?(-\d{8})?(-v\d+:\d+)?$/;
const CACHED = { type: "ephemeral" } as const;

const STOPS: Record<string, StopReason> = {
  max_tokens: "length",
  model_context_window_exceeded: "length",
  refusal: "refusal",
  pause_turn: "pause",
};

type OpenBlock = { block: Anthropic.ContentBlock; json: string };

const body = new WireBody("messages", wireOf);

export const messages: Provider = async (request) => {
  const { endpoint, briefing } = request;
  const client = new Anthropic({ ...clientOptions(request), authToken: null, streamIdleTimeout: null });
  const params: Anthropic.MessageCreateParamsStreaming = {
    model: endpoint.id,
    stream: true,
    max_tokens: MAX_OUTPUT_TOKENS,
    thinking: BUDGETED_THINKING.test(endpoint.id)
      ? { type: "enabled", budget_tokens: THINKING_BUDGET }
      : { type: "adaptive" },
    // One breakpoint after the system prompt, which other runs share, and one that moves with the last message.
    // Bedrock is not known to take the second.
    system: [{ type: "text", text: briefing.system, cache_control: CACHED }],
    cache_control: endpoint.provider === "bedrock" ? undefined : CACHED,
    tools: briefing.tools.map(({ name, description, parameters }) => ({
      name,
      description,
      input_schema: { ...parameters, type: "object" },
    })),
    messages: [],
  };
  return read(await client.messages.create(params, body.options(params, request)), request);
};

const FORMS: Forms<Anthropic.ContentBlockParam> = {
  text: (text) => ({ type: "text", text }),
  image: ({ media_type, data }) => ({
    type: "image",
    source: { type: "base64", media_type: media_type as Anthropic.Base64ImageSource["media_type"], data },
  }),
  pdf: ({ name, data }) => ({
    type: "document",
    title: name,
    source: { type: "base64", media_type: "application/pdf", data },
  }),
};

function wireOf(message: Message): Anthropic.MessageParam[] {
  if (message.role === "user") return [{ role: "user", content: blocksOf(message, FORMS) }];
  if (message.role === "assistant") return [{ role: "assistant", content: message.parts.flatMap(blockOf) }];
  const content = message.results.map(
    ({ id, text, error }) => ({ type: "tool_result", tool_use_id: id, content: text, is_error: error }) as const,
  );
  return [{ role: "user", content }];
}

function blockOf(part: Part): Anthropic.ContentBlockParam[] {
  if (part.type === "text") return part.text.trim() ? [{ type: "text", text: part.text }] : [];
  if (part.type === "call") return [{ type: "tool_use", id: part.id, name: part.name, input: part.args }];
  return [part.raw as unknown as Anthropic.ThinkingBlockParam];
}

async function read(events: AsyncIterable<Anthropic.RawMessageStreamEvent>, request: ModelRequest): Promise<Reply> {
  const blocks: OpenBlock[] = [];
  let usage: Partial<Anthropic.MessageDeltaUsage> = {};
  let reason: string | null = null;
  let whole = false;
  for await (const event of events) {
    const delta = event.type === "content_block_delta" ? event.delta : undefined;
    request.onText(delta?.type === "text_delta" ? delta.text : "");
    if (event.type === "message_start") usage = event.message.usage;
    else if (event.type === "content_block_start") blocks[event.index] = { block: event.content_block, json: "" };
    else if (event.type === "content_block_delta") extend(blocks[event.index], event.delta);
    else if (event.type === "message_stop") whole = true;
    else if (event.type === "message_delta") {
      reason = event.delta.stop_reason;
      usage = { ...usage, ...Object.fromEntries(Object.entries(event.usage ?? {}).filter(([, n]) => n !== null)) };
    }
  }
  if (!whole || !reason) throw incompleteReplyError(request.endpoint);
  if (reason === "schema_enforcement_failed")
    throw new ProviderError("transient", `${request.endpoint.name} could not keep to a tool's schema.`);

  const stop = STOPS[reason] ?? "end";
  const parts = blocks.flatMap(({ block, json }, index): Part[] => {
    const cutOff = stop === "length" && index === blocks.length - 1;
    if (block.type === "text") return [{ type: "text", text: block.text }];
    if (block.type === "tool_use") return stop === "refusal" ? [] : [callPart({ ...block, json }, cutOff)];
    // A thinking block that was cut off has no signature, and would be refused.
    return cutOff ? [] : [{ type: "reasoning", raw: { ...block } }];
  });
  return { parts, stop, tokens: tokensOf(usage) };
}

function extend(open: OpenBlock | undefined, delta: Anthropic.RawContentBlockDelta): void {
  if (!open) return;
  const { block } = open;
  if (delta.type === "input_json_delta") open.json += delta.partial_json;
  else if (delta.type === "text_delta" && block.type === "text") block.text += delta.text;
  else if (delta.type === "thinking_delta" && block.type === "thinking") block.thinking += delta.thinking;
  else if (delta.type === "signature_delta" && block.type === "thinking") block.signature = delta.signature;
}

function tokensOf(usage: Partial<Anthropic.MessageDeltaUsage>): Tokens {
  const cached_tokens = usage.cache_read_input_tokens ?? 0;
  const cache_write_tokens = usage.cache_creation_input_tokens ?? 0;
  return {
    input_tokens: (usage.input_tokens ?? 0) + cached_tokens + cache_write_tokens,
    output_tokens: usage.output_tokens ?? 0,
    cached_tokens,
    cache_write_tokens,
    reasoning_tokens: usage.output_tokens_details?.thinking_tokens ?? 0,
  };
}
