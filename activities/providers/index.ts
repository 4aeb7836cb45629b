import { clampTokens, type Message, needsAwsKey, ProviderError, type Reply, redactor, type Wire } from "#engine";
import { type Failure, toProviderError } from "./failures.js";
import { Progress } from "./progress.js";
import type { ModelRequest, Provider, WireRequest } from "./provider.js";
import { isRefusal } from "./quirk.js";
import { portableTool } from "./schemas.js";

const STALE_THINKING =
  /invalid.{1,3}signature|signature is (not valid|invalid)|corrupted thought signature|encrypted content.*could not be/i;

const PROVIDERS: Record<Wire, () => Promise<Provider>> = {
  messages: async () => (await import("./messages.js")).messages,
  responses: async () => (await import("./responses.js")).responses,
  chat: async () => (await import("./chat.js")).chat,
  llama: async () => (await import("./llama.js")).llama,
  mock: async () => (await import("./mock.js")).mock,
  outside: async () => () => {
    throw new ProviderError(
      "fatal",
      "An outside agent or a login works only on whole turns, and cannot be asked this.",
    );
  },
  // A turn's replies come from `recordedReply`, which reads the store.
  replay: async () => () => {
    throw new ProviderError("fatal", "A replay has only its recording's replies, and cannot be asked anything else.");
  },
  script: async () => (await import("./script.js")).script,
};

/** Gives a whole reply, or throws a `ProviderError`, or the signal's reason once it has fired. */
export async function callModel(request: ModelRequest): Promise<Reply> {
  const { variables } = request;
  let { endpoint } = request;
  if (needsAwsKey(endpoint)) endpoint = await (await import("./bedrock.js")).withBedrockKey(endpoint, variables);
  const provider = await PROVIDERS[endpoint.wire]();
  request.signal.throwIfAborted();
  const progress = new Progress(request);
  const briefing = { ...request.briefing, tools: request.briefing.tools.map(portableTool) };
  try {
    const reply = await ask(provider, { ...request, ...progress.listeners, endpoint, briefing });
    return { ...reply, tokens: clampTokens(reply.tokens) };
  } catch (error) {
    if (request.signal.aborted) progress.report();
    request.signal.throwIfAborted();
    const failure = progress.stall ?? toProviderError(error, endpoint, redactor(variables));
    if (progress.hasBegun || failure.hints.malformed) failure.hints.brokeOff = true;
    // A request that is refused in a stream is no more billed than one that is refused outright.
    const isBilled = failure.fault === "transient" && !failure.hints.rateLimited;
    const { status, error: refusal } = Object(error) as Failure;
    // A model may have been thinking in silence, when the wait ran out or the stream broke.
    const wasThinking = progress.isSent && (progress.stall || (progress.hasBytes && !status && !refusal));
    if (isBilled && (failure.hints.brokeOff || wasThinking)) failure.hints.spent = progress.estimate();
    throw failure;
  } finally {
    progress.end();
  }
}

/** A signature can lapse for reasons that no transcript shows, such as another account's key or an upgrade of Outlast. */
async function ask(provider: Provider, request: WireRequest): Promise<Reply> {
  try {
    return await provider(request);
  } catch (error) {
    if (!isRefusal(error, STALE_THINKING)) throw error;
    return { ...(await provider({ ...request, messages: request.messages.map(unsigned) })), unsigned: true };
  }
}

function unsigned(message: Message): Message {
  if (message.role !== "assistant") return message;
  const parts = message.parts.flatMap((part) => (part.type === "reasoning" ? [] : { ...part, extra: undefined }));
  return { role: "assistant", parts };
}
