// Anthropic's Messages API.
import Anthropic from "@anthropic-ai/sdk";
import { type Message, type Part, ProviderError, type Reply, type StopReason, type Tokens } from "#engine";
import { blocksOf, type Forms } from "./attachments.js";
import { callPart } from "./calls.js";
import { incompleteReplyError } from "./failures.js";
import type { Provider, WireRequest } from "./provider.js";
import { Quirk } from "./quirk.js";
import { budgetedThinking, messagesSettings } from "./settings.js";
import { clientOptions, WireBody } from "./transport.js";

/** These models need a thinking budget, which later models refuse. */
const BUDGETED_THINKING = /claude-(haiku|sonnet|opus)-4(-[015])?(-\d{8})?(-v\d+:\d+)?$/;
/** For five minutes. An hour would add 60% to the price of every write, and most runs never wait that long. */
const CACHED = { type: "ephemeral" } as const;
/** A cache mark finds an earlier entry only within so many blocks. */
const LOOKBACK_BLOCKS = 20;

const STOPS: Record<string, StopReason> = {
  max_tokens: "length",
  model_context_window_exceeded: "length",
  refusal: "refusal",
  pause_turn: "pause",
};

type Turn = { role: "user" | "assistant"; content: Anthropic.ContentBlockParam[] };
type OpenBlock = { block: Anthropic.ContentBlock; json: string };

const body = new WireBody("messages", wireOf);

/** Bedrock, and so a gateway in front of it. */
const buffersInput = new Quirk(/eager_input_streaming/);

export const messages: Provider = async (request) => {
  const { endpoint, briefing } = request;
  const client = new Anthropic({ ...clientOptions(request), authToken: null, streamIdleTimeout: null });
  const isBedrock = endpoint.provider === "bedrock";
  const settings = messagesSettings(request);
  const params: Anthropic.MessageCreateParamsStreaming = {
    model: endpoint.id,
    stream: true,
    ...settings,
    // Unless its thinking is summarized, a newer model sends only pings until it has done.
    thinking: BUDGETED_THINKING.test(endpoint.id)
      ? budgetedThinking(settings.max_tokens)
      : { type: "adaptive", display: "summarized" },
    // One breakpoint after the system prompt, which other runs share, and one that moves with the last message.
    system: [{ type: "text", text: briefing.system, cache_control: CACHED }],
    cache_control: isBedrock ? undefined : CACHED,
    messages: [],
  };
  const marked = cacheMarks(request.messages, { marksLast: isBedrock });
  const events = await buffersInput.ask(endpoint, (buffers) => {
    const tools = briefing.tools.map(({ name, description, parameters }) => ({
      name,
      description,
      input_schema: parameters,
      eager_input_streaming: buffers || isBedrock ? undefined : true,
    }));
    return client.messages.create(params, body.options({ ...params, tools }, request, [], marked));
  });
  return read(events, request);
};

/**
 * The messages that need a mark of their own, in their marked form: the last, where the request as a whole cannot have
 * one, and the end of the previous request, where many calls have put that out of reach.
 */
function cacheMarks(all: readonly Message[], { marksLast }: { marksLast: boolean }): Map<Message, Turn[]> {
  const replied = all.findLastIndex(({ role }) => role === "assistant");
  const added =
    replied > 0
      ? all
          .slice(replied)
          .flatMap(wireOf)
          .flatMap(({ content }) => content)
      : [];
  const chosen = [added.length >= LOOKBACK_BLOCKS && all[replied - 1], marksLast && all.at(-1)];
  const mark = ({ role, content }: Turn): Turn => {
    const last = content.findLastIndex(({ type }) => !type.endsWith("thinking"));
    return {
      role,
      content: content.map((block, index) => (index === last ? { ...block, cache_control: CACHED } : block)),
    };
  };
  return new Map(chosen.flatMap((message) => (message ? [[message, wireOf(message).map(mark)]] : [])));
}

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

function wireOf(message: Message): Turn[] {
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

async function read(events: AsyncIterable<Anthropic.RawMessageStreamEvent>, request: WireRequest): Promise<Reply> {
  const blocks: OpenBlock[] = [];
  let usage: Partial<Anthropic.MessageDeltaUsage> = {};
  let reason: string | null = null;
  let details: Anthropic.RefusalStopDetails | null | undefined;
  let whole = false;
  for await (const event of events) {
    const delta = event.type === "content_block_delta" ? event.delta : undefined;
    request.onProgress(writtenIn(delta).length, delta?.type === "text_delta" ? delta.text : "");
    if (event.type === "message_start") {
      // A message, or a call's input below, may come whole in its first event.
      blocks.push(...(event.message.content ?? []).map((block) => ({ block, json: "" })));
      reason = event.message.stop_reason;
      usage = event.message.usage;
      request.onCounted(tokensOf(usage ?? {}));
    } else if (event.type === "content_block_start") blocks[event.index] = { block: event.content_block, json: "" };
    else if (event.type === "content_block_delta") extend(blocks[event.index], event.delta);
    else if (event.type === "message_stop") whole = true;
    else if (event.type === "message_delta") {
      reason = event.delta.stop_reason;
      details = event.delta.stop_details;
      usage = { ...usage, ...Object.fromEntries(Object.entries(event.usage ?? {}).filter(([, n]) => n !== null)) };
    }
  }
  if (!whole || !reason) throw incompleteReplyError(request.endpoint);
  if (reason === "schema_enforcement_failed")
    throw new ProviderError("transient", `${request.endpoint.name} could not keep to a tool's schema.`, {
      malformed: true,
    });

  const stop = STOPS[reason] ?? "end";
  const parts = blocks.flatMap(({ block, json }, index): Part[] => {
    const cutOff = stop === "length" && index === blocks.length - 1;
    if (block.type === "text") return [{ type: "text", text: block.text }];
    if (block.type === "tool_use")
      return stop === "refusal"
        ? []
        : [callPart({ ...block, json: json || JSON.stringify(block.input ?? {}) }, cutOff)];
    // A thinking block that was cut off has no signature, and would be refused.
    return cutOff ? [] : [{ type: "reasoning", raw: { ...block } }];
  });
  const refusal = [details?.category, details?.explanation].filter(Boolean).join(": ") || undefined;
  return { parts, stop, refusal, tokens: tokensOf(usage) };
}

function writtenIn(delta: Anthropic.RawContentBlockDelta | undefined): string {
  if (delta?.type === "input_json_delta") return delta.partial_json;
  return delta?.type === "text_delta" ? delta.text : delta?.type === "thinking_delta" ? delta.thinking : "";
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
