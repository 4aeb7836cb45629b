// The Chat Completions API of OpenRouter, Gemini, Ollama and local servers.
import type OpenAI from "openai";
import { callsOf, type Fields, type Message, type Part, type ToolSchema, textOf } from "#engine";
import { blocksOf, dataUrl, type Forms } from "./attachments.js";
import { readReply, THOUGHT_FIELDS } from "./chat-reply.js";
import { openAiClient } from "./openai.js";
import type { Provider } from "./provider.js";
import { Quirk } from "./quirk.js";
import { forGemini, fromGemini } from "./schemas.js";
import { chatSettings } from "./settings.js";
import { WireBody, wireJson } from "./transport.js";

/** What a server demands beside calls, for those that another model made or whose thinking has been dropped. */
interface Placeholders {
  message?: Fields;
  firstCall?: Fields;
}

const bodyWith = (placeholders: Placeholders): WireBody<OpenAI.ChatCompletionMessageParam> =>
  new WireBody("messages", (message) => wireOf(message, placeholders));

const BODIES = {
  plain: bodyWith({}),
  signed: bodyWith({
    firstCall: { extra_content: { google: { thought_signature: "skip_thought_signature_validator" } } },
  }),
  reasoned: bodyWith({ message: { reasoning_content: " " } }),
};

/** DeepSeek and Kimi, while they think. */
const wantsReasoning = new Quirk(/reasoning_content.*(missing|passed back)|missing.*reasoning_content/i);
/** Mistral's models and chat templates take a user's message only after a reply. */
const wantsTurns = new Quirk(/Unexpected role 'user' after role|roles must alternate/i);

export const chat: Provider = async (request) => {
  const { endpoint, briefing } = request;
  const client = openAiClient(request);
  const isGemini = endpoint.provider === "gemini" || /\bgemini-/.test(endpoint.id);
  const tools = briefing.tools.map((tool) => ({
    type: "function" as const,
    function: isGemini ? { ...tool, parameters: forGemini(tool.parameters) } : tool,
  }));
  const params: OpenAI.ChatCompletionCreateParamsStreaming = {
    model: endpoint.id,
    stream: true,
    stream_options: { include_usage: true },
    ...chatSettings(request),
    tools: tools.length > 0 ? tools : undefined,
    // tool_choice: "required" is not sent: with some chat templates, llama.cpp then only keeps the reply from ending.
    messages: [],
    // Claude caches nothing unless asked.
    ...(endpoint.name.startsWith("openrouter/anthropic/") && { cache_control: { type: "ephemeral" } }),
  };
  const usual = endpoint.provider === "gemini" && !/gemini-[12]\./.test(endpoint.id) ? BODIES.signed : BODIES.plain;
  const system = [{ role: "system" as const, content: briefing.system }];
  const response = await wantsTurns.ask(endpoint, (alternates) =>
    wantsReasoning.ask(endpoint, (reasons) => {
      const replaced = alternates ? withRepliesBefore(request.messages) : undefined;
      const options = (reasons ? BODIES.reasoned : usual).options(params, request, system, replaced);
      return client.chat.completions.create(params, options).asResponse();
    }),
  );
  const reply = await readReply(response, request);
  return isGemini ? { ...reply, parts: reply.parts.map((part) => withObjects(part, briefing.tools)) } : reply;
};

function withRepliesBefore(messages: readonly Message[]): Map<Message, OpenAI.ChatCompletionMessageParam[]> {
  const outOfTurn = messages.filter(
    ({ role }, at) => role === "user" && at > 0 && messages[at - 1]?.role !== "assistant",
  );
  return new Map(outOfTurn.map((message) => [message, [{ role: "assistant", content: "…" }, ...wireOf(message, {})]]));
}

function withObjects(part: Part, tools: ToolSchema[]): Part {
  if (part.type !== "call") return part;
  return { ...part, args: fromGemini(tools.find(({ name }) => name === part.name)?.parameters, part.args) as Fields };
}

const FORMS: Forms<OpenAI.ChatCompletionContentPart> = {
  text: (text) => ({ type: "text", text }),
  image: (file) => ({ type: "image_url", image_url: { url: dataUrl(file) } }),
  pdf: (file) => ({ type: "file", file: { filename: file.name, file_data: dataUrl(file) } }),
};

function wireOf(message: Message, placeholders: Placeholders): OpenAI.ChatCompletionMessageParam[] {
  if (message.role === "user")
    return [{ role: "user", content: message.files ? blocksOf(message, FORMS) : message.text }];
  if (message.role === "results")
    return message.results.map(({ id, text }) => ({ role: "tool", tool_call_id: id, content: text }));

  const reasoning = message.parts.flatMap((part) => (part.type === "reasoning" ? [part.raw] : []));
  const thought = reasoning.find(({ type }) => THOUGHT_FIELDS.some((field) => field === type));
  const calls = callsOf(message.parts).map(({ id, name, args, extra }, index) => ({
    ...(index === 0 && placeholders.firstCall),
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
      ...placeholders.message,
      ...(thought
        ? { [String(thought.type)]: thought.text }
        : reasoning.length > 0 && { reasoning_details: reasoning }),
    },
  ];
}
