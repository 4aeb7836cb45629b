// The server side of Chat Completions, for the loops that have a client for it.
import { randomUUID } from "node:crypto";
import { callsOf, type Fields, type Message, type Part, type ToolSchema, textOf } from "#engine";
import { parseObject } from "../providers/calls.js";
import { contentText } from "./harness.js";
import type { Relay } from "./relay.js";

interface WireMessage {
  role: string;
  content?: string | Array<{ text?: string }> | null;
  tool_call_id?: string;
  tool_calls?: Array<{ id: string; function: { name: string; arguments: string } }> | null;
}

interface WireRequest {
  model: string;
  messages: WireMessage[];
  tools?: Array<{ function: ToolSchema }>;
  stream?: boolean;
}

export async function serveCompletion(relay: Relay, json: string): Promise<Response> {
  const { model, messages, tools = [], stream } = JSON.parse(json) as WireRequest;
  const isSystem = ({ role }: WireMessage): boolean => role === "system" || role === "developer";
  const briefing = {
    system: messages
      .filter(isSystem)
      .map(({ content }) => contentText(content))
      .join("\n\n"),
    tools: tools.map(({ function: { name, description, parameters } }) => ({ name, description, parameters })),
  };
  const { parts, stop, tokens } = await relay.ask(briefing, messagesOf(messages.filter((one) => !isSystem(one))));

  const calls = callsOf(parts).map(({ name, args }, index) => ({
    index,
    // A provider's own id may be empty or reused.
    id: `call_${randomUUID().replaceAll("-", "")}`,
    type: "function",
    function: { name, arguments: JSON.stringify(args) },
  }));
  const message = { role: "assistant", content: textOf(parts) || null, ...(calls.length > 0 && { tool_calls: calls }) };
  const finish_reason = calls.length > 0 ? "tool_calls" : stop === "length" ? "length" : "stop";
  const { input_tokens: prompt_tokens, output_tokens: completion_tokens } = tokens;
  const usage = { prompt_tokens, completion_tokens, total_tokens: prompt_tokens + completion_tokens };
  const reply = (object: string, choice: Fields): Fields => ({
    id: randomUUID(),
    object,
    created: 0,
    model,
    usage,
    choices: [{ index: 0, finish_reason, ...choice }],
  });
  if (!stream) return Response.json(reply("chat.completion", { message }));
  const chunk = JSON.stringify(reply("chat.completion.chunk", { delta: message }));
  return new Response(`data: ${chunk}\n\ndata: [DONE]\n\n`, { headers: { "content-type": "text/event-stream" } });
}

function messagesOf(wire: readonly WireMessage[]): Message[] {
  const messages: Message[] = [];
  for (const one of wire) {
    const text = contentText(one.content);
    const last = messages.at(-1);
    if (one.role === "user") messages.push({ role: "user", text });
    else if (one.role === "tool") {
      const result = { id: String(one.tool_call_id), text, error: false };
      if (last?.role === "results") messages.splice(-1, 1, { ...last, results: [...last.results, result] });
      else messages.push({ role: "results", results: [result] });
    } else {
      const calls = (one.tool_calls ?? []).map(
        ({ id, function: { name, arguments: json } }): Part => ({
          type: "call",
          id,
          name,
          args: parseObject(json) ?? {},
        }),
      );
      const parts: Part[] = text.trim() ? [{ type: "text", text }, ...calls] : calls;
      // The Agents SDK sends a reply's text and its calls as two messages.
      if (last?.role === "assistant") messages.splice(-1, 1, { ...last, parts: [...last.parts, ...parts] });
      else if (parts.length > 0) messages.push({ role: "assistant", parts });
    }
  }
  return messages;
}
