// A run's effort, temperature and limit on a reply, as each wire's fields.
import { type ModelSettings, type SentSettings, settingsFor, traitsOf } from "#engine";
import type { ModelRequest } from "./provider.js";

declare module "./provider.js" {
  interface ModelRequest {
    /** The run's. Outlast's own questions, such as for a summary, have none. */
    settings?: ModelSettings;
    /** The tokens that the window leaves for the reply. */
    room?: number;
  }
}

/** Messages needs a limit, and every model since Claude 4 allows this one. */
const USUAL_CEILING = 32_000;
const THINKING_BUDGET = 8000;
const MIN_THINKING_BUDGET = 1024;

/** A server may refuse a limit that the window has no room for. */
function sent({ endpoint, settings, room = Infinity }: ModelRequest, usualTop: string): SentSettings {
  const { max_output_tokens: limit, ...rest } = settingsFor(endpoint.name, settings, usualTop);
  return { ...rest, max_output_tokens: limit && Math.min(limit, room) };
}

interface MessagesSettings {
  max_tokens: number;
  output_config?: { effort: "low" | "medium" | "high" | "max" };
}

export function messagesSettings(request: ModelRequest): MessagesSettings {
  const { endpoint, room = Infinity } = request;
  const { effort, max_output_tokens } = sent(request, "max");
  return {
    max_tokens: max_output_tokens ?? Math.min(traitsOf(endpoint).ceiling ?? USUAL_CEILING, room),
    output_config: effort ? ({ effort } as MessagesSettings["output_config"]) : undefined,
  };
}

/** For a model that needs one. It leaves half of the reply for the answer, and is undefined if too little is left. */
export function thinkingBudget(maxTokens: number): number | undefined {
  const budget = Math.min(THINKING_BUDGET, Math.floor(maxTokens / 2));
  return budget >= MIN_THINKING_BUDGET ? budget : undefined;
}

interface ResponsesSettings {
  effort?: "low" | "medium" | "high" | "xhigh" | "max";
  temperature?: number;
  max_output_tokens?: number;
}

/** With no limit, the model's own ceiling applies. `effort` belongs under `reasoning`. */
export function responsesSettings(request: ModelRequest): ResponsesSettings {
  return sent(request, "max") as ResponsesSettings;
}

/** With no limit, the server's own applies. OpenRouter would want credit for the whole of a ceiling that it was sent. */
export function chatSettings(request: ModelRequest): object {
  const { provider } = request.endpoint;
  const { effort, temperature, max_output_tokens } = sent(request, provider === "openrouter" ? "xhigh" : "high");
  return {
    temperature,
    // OpenAI's reasoning models, which Bedrock serves, refuse the older name. Ollama reads no other.
    [provider === "bedrock" ? "max_completion_tokens" : "max_tokens"]: max_output_tokens,
    ...(provider === "openrouter" ? { reasoning: effort && { effort } } : { reasoning_effort: effort }),
  };
}
