import type { Reply, Wire } from "#engine";
import { AwakeTimer, clampTokens, formatDuration, needsAwsKey, ProviderError, redactor } from "#engine";
import { toProviderError } from "./failures.js";
import type { ModelRequest, Provider } from "./provider.js";

/** A reasoning model, or a local one reading a long prompt, can be silent for minutes. */
const DEFAULT_STALL_SECONDS = 300;

const PROVIDERS: Record<Wire, () => Promise<Provider>> = {
  messages: async () => (await import("./messages.js")).messages,
  responses: async () => (await import("./responses.js")).responses,
  chat: async () => (await import("./chat.js")).chat,
  mock: async () => (await import("./mock.js")).mock,
  outside: async () => () => {
    throw new ProviderError("fatal", "An outside agent cannot be asked. It can only take a seat in a fleet.");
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
  const stallMs = (Number(variables.OUTLAST_STALL_SECONDS) || DEFAULT_STALL_SECONDS) * 1000;
  const over = new AbortController();
  const end = (): void => over.abort();
  const stall = new AwakeTimer(stallMs, end);
  request.signal.addEventListener("abort", end);
  let hasBegun = false;
  try {
    const reply = await provider({
      ...request,
      endpoint,
      signal: over.signal,
      onText(text) {
        stall.restart();
        hasBegun = true;
        if (text) request.onText(text);
      },
    });
    return { ...reply, tokens: clampTokens(reply.tokens) };
  } catch (error) {
    request.signal.throwIfAborted();
    const failure = over.signal.aborted
      ? new ProviderError("transient", `${endpoint.name} sent nothing for ${formatDuration(stallMs)}.`)
      : toProviderError(error, endpoint, redactor(variables));
    if (hasBegun) failure.hints.brokeOff = true;
    throw failure;
  } finally {
    stall.clear();
    request.signal.removeEventListener("abort", end);
  }
}
