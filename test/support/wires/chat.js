import { checkPairs, demand, openAiError, pieces, sign, textIn } from "./rules.js";
import { checkTools } from "./schemas.js";
import { checkChatSettings } from "./settings.js";

const STOPS = { end: "stop", length: "length", refusal: "content_filter" };
const SKIP_SIGNATURE = "skip_thought_signature_validator";
const BASE64 = /^[A-Za-z\d+/]+=*$/;
/** These give their thinking as `reasoning_content`, and want it back. */
const THINKS_IN_TEXT = /deepseek-(reasoner|v4)|kimi-k2/;

function view({ tools = [], messages }) {
  const neutral = messages.map(({ role, content, tool_call_id, tool_calls = [], reasoning_details = [] }) => {
    const text = textIn(content);
    if (role !== "assistant") return role === "tool" ? { role, id: tool_call_id, text } : { role, text };
    const calls = tool_calls.map(({ id, function: f }) => ({ id, name: f.name, args: JSON.parse(f.arguments) }));
    return { role, text, calls, thinking: reasoning_details.map((detail) => detail.text) };
  });
  const system = neutral[0]?.role === "system" ? neutral.shift().text : "";
  return { system, tools: tools.map((tool) => tool.function.name), messages: neutral };
}

function check(body) {
  checkChatSettings(body);
  demand(body.tools?.length !== 0, "tools: [] is too short");
  checkTools(
    (body.tools ?? []).map(({ function: { name, parameters } }) => ({ name, schema: parameters })),
    body.model,
  );
  checkPairs(view(body).messages);
  const turn = body.messages.findLastIndex(({ role }) => role === "user");
  for (const [
    index,
    { role, content, tool_calls, reasoning_content, reasoning_details = [] },
  ] of body.messages.entries()) {
    if (tool_calls && index > turn && /^gemini-[3-9]/.test(body.model)) {
      const signature = tool_calls[0]?.extra_content?.google?.thought_signature;
      demand(signature, "Function call is missing a thought_signature in functionCall parts");
      demand(signature === SKIP_SIGNATURE || BASE64.test(signature), "Corrupted thought signature");
    }
    if (tool_calls && THINKS_IN_TEXT.test(body.model))
      demand(reasoning_content, `reasoning_content is missing in assistant tool call message at index ${index}`);
    if (role === "user" && /(mi|dev)stral/.test(body.model))
      demand(body.messages[index - 1]?.role !== "tool", "Unexpected role 'user' after role 'tool'");
    demand(/^(system|user|assistant|tool)$/.test(role), `Unknown role ${role}`);
    demand(tool_calls ? tool_calls.length > 0 : (content ?? null) !== null, "A message needs content or tool_calls");
    for (const { text, signature } of reasoning_details)
      demand(signature === sign(body.model, text), "Invalid signature in reasoning_details");
  }
}

function events({ text, thinking, calls, stop, usage, serial }, body) {
  const chunk = (fields) => ({
    id: `chatcmpl-${serial}`,
    object: "chat.completion.chunk",
    model: body.model,
    ...fields,
  });
  const choice = (delta, finish_reason = null) => chunk({ choices: [{ index: 0, delta, finish_reason }] });
  const detail = (fields) => ({ reasoning_details: [{ type: "reasoning.text", index: 0, ...fields }] });
  const isPlain = THINKS_IN_TEXT.test(body.model);
  const deltas = [
    { role: "assistant", content: "" },
    ...pieces(thinking).map((piece) =>
      isPlain ? { reasoning_content: piece } : { reasoning: piece, ...detail({ text: piece }) },
    ),
    ...(thinking && !isPlain ? [detail({ signature: sign(body.model, thinking) })] : []),
    ...pieces(text).map((content) => ({ content })),
    ...calls.flatMap(({ id, name, json, extra }, index) => [
      { tool_calls: [{ index, id, type: "function", function: { name, arguments: "" }, ...extra }] },
      ...pieces(json).map((piece) => ({ tool_calls: [{ index, function: { arguments: piece } }] })),
    ]),
  ];
  const counted = {
    prompt_tokens: usage.input,
    completion_tokens: usage.output,
    total_tokens: usage.input + usage.output,
    prompt_tokens_details: { cached_tokens: usage.cached, cache_write_tokens: usage.written },
    completion_tokens_details: { reasoning_tokens: usage.reasoning },
    cost: usage.cost,
  };
  return {
    content: deltas.map((delta) => choice(delta)),
    finish: [
      choice({}, STOPS[stop] ?? (calls.length > 0 ? "tool_calls" : "stop")),
      ...(body.stream_options?.include_usage ? [chunk({ choices: [], usage: counted })] : []),
    ],
  };
}

/** The reply to a request that asks for no stream. */
function whole(reply, body) {
  const [{ choices }, { usage }] = events(reply, { ...body, stream_options: { include_usage: true } }).finish;
  const calls = reply.calls.map(({ id, name, json }) => ({
    id,
    type: "function",
    function: { name, arguments: json },
  }));
  const message = { role: "assistant", content: reply.text ?? null, tool_calls: calls.length > 0 ? calls : undefined };
  const choice = { index: 0, message, finish_reason: choices[0].finish_reason };
  return { id: `chatcmpl-${reply.serial}`, object: "chat.completion", model: body.model, choices: [choice], usage };
}

export const chat = {
  name: "chat",
  whole,
  view,
  check,
  events,
  error: openAiError,
  overloaded: { error: { code: 502, message: "Overloaded" } },
  ping: ": OPENROUTER PROCESSING\n\n",
  done: "data: [DONE]\n\n",
};
