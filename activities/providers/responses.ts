// OpenAI's Responses API, used statelessly: the journal is the only record of a conversation.
import { createHash } from "node:crypto";
import type OpenAI from "openai";
import type { Message, Part, Reply, StopReason } from "#engine";
import { blocksOf, dataUrl, type Forms } from "./attachments.js";
import { callPart } from "./calls.js";
import { incompleteReplyError } from "./failures.js";
import { openAiClient } from "./openai.js";
import type { Provider } from "./provider.js";
import { Quirk } from "./quirk.js";
import { responsesSettings } from "./settings.js";
import { WireBody, wireJson } from "./transport.js";

type Input = OpenAI.Responses.ResponseInputItem;
type Output = OpenAI.Responses.ResponseOutputItem;

const body = new WireBody("input", wireOf);

/** OpenAI gives summaries only to organizations that it has verified. */
const hasNoSummaries = new Quirk(/reasoning[. ]summar/i);

export const responses: Provider = async (request) => {
  const { endpoint, briefing, conversation = briefing.system, onProgress } = request;
  const client = openAiClient(request);
  const params: OpenAI.Responses.ResponseCreateParamsStreaming = {
    model: endpoint.id,
    stream: true,
    store: false,
    ...responsesSettings(request),
    prompt_cache_key: createHash("sha256").update(conversation).digest("hex").slice(0, 32),
    instructions: briefing.system,
    tools: briefing.tools.map((tool) => ({ type: "function", ...tool, strict: false })),
  };

  // Without a summary, nothing arrives while the model thinks.
  const events = await hasNoSummaries.ask(endpoint, (hasNone) => {
    const reasoning =
      hasNone || /^gpt-[34]/.test(endpoint.id) ? params.reasoning : { ...params.reasoning, summary: "auto" };
    return client.responses.create(params, body.options({ ...params, reasoning }, request));
  });

  const items: Output[] = [];
  let response: OpenAI.Responses.Response | undefined;
  for await (const event of events) {
    const delta = "delta" in event ? String(event.delta) : "";
    if (event.type.startsWith("response."))
      onProgress(delta.length, event.type === "response.output_text.delta" ? delta : "");
    if (event.type === "response.output_item.done") items.push(event.item);
    else if (event.type === "response.completed" || event.type === "response.incomplete") response = event.response;
    // The SDK yields these two and does not throw.
    else if (event.type === "error") throw Object.assign(new Error(event.message), { code: event.code });
    else if (event.type === "response.failed") throw Object.assign(new Error("failed"), event.response.error);
  }
  if (!response) throw incompleteReplyError(endpoint);
  return replyOf(response, response.output?.length ? response.output : items);
};

const FORMS: Forms<OpenAI.Responses.ResponseInputContent> = {
  text: (text) => ({ type: "input_text", text }),
  image: (file) => ({ type: "input_image", detail: "auto", image_url: dataUrl(file) }),
  pdf: (file) => ({ type: "input_file", filename: file.name, file_data: dataUrl(file) }),
};

function wireOf(message: Message): Input[] {
  if (message.role === "user")
    return [{ role: "user", content: message.files ? blocksOf(message, FORMS) : message.text }];
  if (message.role === "results")
    return message.results.map(({ id, text }) => ({ type: "function_call_output", call_id: id, output: text }));

  // An item's id ties it to the reasoning before it, and is refused where that reasoning has been dropped.
  const tied = message.parts.some((part) => part.type === "reasoning");
  return message.parts.map((part): Input => {
    if (part.type === "reasoning") return part.raw as unknown as OpenAI.Responses.ResponseReasoningItem;
    const { id, ...extra } = part.extra ?? {};
    const kept = tied && typeof id === "string" ? { id } : undefined;
    if (part.type === "call")
      return {
        ...kept,
        type: "function_call",
        call_id: part.id,
        name: part.name,
        arguments: wireJson(part.args),
      };
    if (!kept) return { ...extra, role: "assistant", content: part.text };
    const content = [{ type: "output_text" as const, text: part.text, annotations: [] }];
    return { ...extra, ...kept, type: "message", role: "assistant", status: "completed", content };
  });
}

function replyOf({ incomplete_details, usage }: OpenAI.Responses.Response, items: Output[]): Reply {
  const reason = incomplete_details?.reason;
  const declined = items.some((item) => item.type === "message" && item.content.some(({ type }) => type === "refusal"));
  const stop: StopReason = declined || reason === "content_filter" ? "refusal" : reason ? "length" : "end";
  const parts = items.flatMap((item, index): Part[] => {
    if (item.type === "reasoning") return item.encrypted_content ? [{ type: "reasoning", raw: { ...item } }] : [];
    if (item.type === "message") {
      const text = item.content.map((piece) => (piece.type === "refusal" ? piece.refusal : piece.text)).join("");
      return [{ type: "text", text, extra: { id: item.id, phase: item.phase ?? undefined } }];
    }
    if (item.type !== "function_call" || stop === "refusal") return [];
    const call = { id: item.call_id, name: item.name, json: item.arguments, extra: { id: item.id } };
    return [callPart(call, stop === "length" && index === items.length - 1)];
  });
  // Reasoning is refused without the item that followed it.
  while (parts.at(-1)?.type === "reasoning") parts.pop();
  const tokens = {
    input_tokens: usage?.input_tokens ?? 0,
    output_tokens: usage?.output_tokens ?? 0,
    cached_tokens: usage?.input_tokens_details?.cached_tokens ?? 0,
    cache_write_tokens: usage?.input_tokens_details?.cache_write_tokens ?? 0,
    reasoning_tokens: usage?.output_tokens_details?.reasoning_tokens ?? 0,
  };
  return { parts, stop, refusal: reason === "content_filter" ? reason : undefined, tokens };
}
