import { checkPairs, demand, pieces, sign, textIn } from "./rules.js";
import { checkTools } from "./schemas.js";
import { checkMessagesSettings } from "./settings.js";

const STOPS = { length: "max_tokens", refusal: "refusal", pause: "pause_turn" };
const ERRORS = {
  401: "authentication_error",
  404: "not_found_error",
  429: "rate_limit_error",
  529: "overloaded_error",
};

const blocksOf = ({ content }) => (typeof content === "string" ? [{ type: "text", text: content }] : content);
const ofType = (blocks, wanted) => blocks.filter(({ type }) => type === wanted);

/** A signature covers its text, the model, and all that came before it but other thinking and cache marks. */
function signature({ model, system, tools, messages }, before, thinking) {
  const earlier = messages
    .slice(0, before)
    .flatMap((message) => blocksOf(message).filter((b) => b.type !== "thinking"));
  const unmarked = JSON.stringify([system, tools, earlier], (key, value) =>
    key === "cache_control" ? undefined : value,
  );
  return sign(model, unmarked, thinking);
}

/** Thinking may be dropped from the front and not from the middle, so each block also names the one before it. */
function link({ messages }, before) {
  const previous = ofType(messages.slice(0, before).flatMap(blocksOf), "thinking").at(-1);
  return previous ? `.${sign(previous.thinking)}` : "";
}

function view({ system, tools = [], messages }) {
  const neutral = messages.flatMap((message) => {
    const blocks = blocksOf(message);
    if (message.role === "user")
      return blocks.map((block) =>
        block.type === "tool_result"
          ? { role: "tool", id: block.tool_use_id, text: textIn(block.content) }
          : { role: "user", text: block.text },
      );
    const calls = ofType(blocks, "tool_use").map(({ id, name, input }) => ({ id, name, args: input }));
    const thinking = ofType(blocks, "thinking").map((block) => block.thinking);
    return { role: message.role, text: textIn(blocks), calls, thinking };
  });
  return { system: textIn(system), tools: tools.map(({ name }) => name), messages: neutral };
}

function check(body, headers) {
  demand(headers["anthropic-version"], "anthropic-version: header is required");
  checkMessagesSettings(body);
  const thinks = /-4-5/.test(body.model) ? "enabled" : "adaptive";
  demand([undefined, "disabled", thinks].includes(body.thinking?.type), `thinking.type must be ${thinks}`);
  demand(JSON.stringify(body).split('"cache_control":').length <= 5, "At most 4 blocks may have cache_control");
  demand(body.messages[0]?.role === "user", "The first message must be the user's");
  checkTools(
    (body.tools ?? []).map(({ name, input_schema }) => ({ name, schema: input_schema })),
    body.model,
  );
  if (/\banthropic\./.test(body.model)) {
    demand(!body.cache_control, "cache_control: Extra inputs are not permitted");
    for (const tool of body.tools ?? [])
      demand(!("eager_input_streaming" in tool), "eager_input_streaming: Extra inputs are not permitted");
  }
  checkPairs(view(body).messages);
  if (Array.isArray(body.system)) demand(textIn(body.system).trim(), "system: text blocks must be non-empty");
  for (const [index, message] of body.messages.entries()) {
    demand(message.content.length > 0, `messages.${index}: content must be non-empty`);
    for (const block of blocksOf(message)) {
      demand(
        /^(text|image|document|tool_use|tool_result|(redacted_)?thinking)$/.test(block.type),
        `Unknown block ${block.type}`,
      );
      if (block.type === "text") demand(block.text.trim(), `messages.${index}: text blocks must not be blank`);
      if (block.is_error) demand(textIn(block.content), "content cannot be empty if is_error is true");
      if (block.type !== "thinking") continue;
      demand(!block.cache_control, "A thinking block cannot have cache_control");
      const expected = signature(body, index, block.thinking) + link(body, index);
      demand(block.signature?.startsWith(expected), "Invalid signature in thinking block");
    }
  }
}

function events({ text, thinking, calls, stop, category, usage, serial }, body) {
  const blocks = calls.map(({ id, name, json }) => [
    { type: "tool_use", id, name, input: {} },
    ...pieces(json).map((partial_json) => ({ type: "input_json_delta", partial_json })),
  ]);
  if (text) blocks.unshift([{ type: "text", text: "" }, ...pieces(text).map((text) => ({ type: "text_delta", text }))]);
  if (thinking !== undefined)
    blocks.unshift([
      { type: "thinking", thinking: "", signature: "" },
      ...pieces(thinking).map((thinking) => ({ type: "thinking_delta", thinking })),
      {
        type: "signature_delta",
        signature: signature(body, body.messages.length, thinking) + link(body, body.messages.length),
      },
    ]);
  const read = {
    input_tokens: usage.input - usage.cached - usage.written,
    cache_read_input_tokens: usage.cached,
    cache_creation_input_tokens: usage.written,
    output_tokens: 1,
  };
  const message = {
    id: `msg_${serial}`,
    type: "message",
    role: "assistant",
    model: body.model,
    content: [],
    usage: read,
  };
  const written = { output_tokens: usage.output, output_tokens_details: { thinking_tokens: usage.reasoning } };
  const stop_reason = STOPS[stop] ?? (calls.length > 0 && stop !== "end" ? "tool_use" : "end_turn");
  const stop_details = category ? { type: "refusal", category, explanation: null } : null;
  return {
    content: [
      { type: "message_start", message },
      ...blocks.flatMap(([content_block, ...deltas], index) => [
        { type: "content_block_start", index, content_block },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ]),
    ],
    finish: [
      { type: "message_delta", delta: { stop_reason, stop_details }, usage: { input_tokens: null, ...written } },
      { type: "message_stop" },
    ],
  };
}

function error(status, { message = `Status ${status}`, ...rest }) {
  const type = ERRORS[status] ?? (status < 500 ? "invalid_request_error" : "api_error");
  return { type: "error", error: { type, message, ...rest } };
}

export const messages = {
  name: "messages",
  view,
  check,
  events,
  error,
  overloaded: error(529, { message: "Overloaded" }),
  ping: 'event: ping\ndata: {"type":"ping"}\n\n',
  done: "",
};
