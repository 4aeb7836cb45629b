// A model that Outlast serves itself, on llama.cpp.
import { OutlastError, ProviderError, type Reply } from "#engine";
import { type ModelAddress, withModelServer } from "../../lib/system/model-server.js";
import { readReply } from "./chat-reply.js";
import { toProviderError } from "./failures.js";
import { messagesFor, NoteStream, partsIn, replySchema } from "./json-replies.js";
import { openAiClient } from "./openai.js";
import type { Provider, WireRequest } from "./provider.js";
import { chatSettings } from "./settings.js";

/** A small model that has lost its way writes until the window is full. */
const MAX_OUTPUT_TOKENS = 4096;
/** llama.cpp's own 0.8 makes a small model miscopy the text that an edit must match. */
const TEMPERATURE = 0.2;
const PING_MS = 1000;

export const llama: Provider = async (request) => {
  const { endpoint, home, variables, signal, onBytes } = request;
  // The server is silent while it loads, reads a prompt or serves another run. Its end would close the connection.
  const pings = setInterval(onBytes, PING_MS);
  try {
    return await withModelServer(endpoint.id, { home, variables, signal }, (address) => ask(request, address));
  } catch (error) {
    if (error instanceof OutlastError && !(error instanceof ProviderError))
      throw new ProviderError("unreachable", error.message);
    const failure = toProviderError(error, endpoint, (text) => text);
    if (failure.fault !== "unreachable") throw failure;
    throw new ProviderError("transient", `The server of ${endpoint.name} ended, and is started again.`);
  } finally {
    clearInterval(pings);
  }
};

async function ask(asked: WireRequest, address: ModelAddress): Promise<Reply> {
  const { temperature, max_output_tokens } = asked.settings ?? {};
  const { tools } = asked.briefing;
  const note = new NoteStream();
  const request: WireRequest = {
    ...asked,
    endpoint: { ...asked.endpoint, ...address },
    settings: { temperature: temperature ?? TEMPERATURE, max_output_tokens: max_output_tokens ?? MAX_OUTPUT_TOKENS },
    onProgress: (characters, text = "") => asked.onProgress(characters, tools.length > 0 ? note.add(text) : text),
  };
  const body = {
    model: request.endpoint.id,
    stream: true as const,
    stream_options: { include_usage: true },
    ...chatSettings(request),
    chat_template_kwargs: { enable_thinking: false },
    messages: messagesFor(request),
    ...(tools.length > 0 && {
      response_format: {
        type: "json_schema" as const,
        json_schema: { name: "reply", schema: replySchema(request) },
      },
    }),
  };
  const response = await openAiClient(request).chat.completions.create(body, { signal: request.signal }).asResponse();
  const reply = await readReply(response, request);
  return tools.length > 0 ? { ...reply, parts: partsIn(reply, request.endpoint) } : reply;
}
