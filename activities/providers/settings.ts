// A run's effort, temperature and limit on a reply, as each wire's fields.
import { type SentSettings, settingsFor, traitsOf } from "#engine";
import type { WireRequest } from "./provider.js";

/** Messages needs a limit, and every model since Claude 4 allows this one. */
const USUAL_CEILING = 32_000;
const THINKING_BUDGET = 8000;
const MIN_THINKING_BUDGET = 1024;

/** A server may refuse a limit that the window has no room for. */
function sent({ endpoint, settings, room = Infinity }: WireRequest, usualTop: string): SentSettings {
  const { max_output_tokens: limit, ...rest } = settingsFor(endpoint.name, settings, usualTop);
  return { ...rest, max_output_tokens: limit && Math.min(limit, room) };
}

interface MessagesSettings {
  max_tokens: number;
  output_config?: { effort: "low" | "medium" | "high" | "max" };
}

export function messagesSettings(request: WireRequest): MessagesSettings {
  const { endpoint, room = Infinity } = request;
  const { effort, max_output_tokens } = sent(request, "max");
  return {
    max_tokens: max_output_tokens ?? Math.min(traitsOf(endpoint).ceiling ?? USUAL_CEILING, room),
    output_config: effort ? ({ effort } as MessagesSettings["output_config"]) : undefined,
  };
}

/** For a model that needs a budget. Half of the reply is left for the answer, so a short one has no thinking. */
export function budgetedThinking(maxTokens: number): { type: "enabled"; budget_tokens: number } | undefined {
  const budget = Math.min(THINKING_BUDGET, Math.floor(maxTokens / 2));
  return budget >= MIN_THINKING_BUDGET ? { type: "enabled", budget_tokens: budget } : undefined;
}

interface ResponsesSettings {
  reasoning?: { effort: "low" | "medium" | "high" | "xhigh" | "max" };
  temperature?: number;
  max_output_tokens?: number;
}

/** With no limit, the model's own ceiling applies. */
export function responsesSettings(request: WireRequest): ResponsesSettings {
  const { effort, ...rest } = sent(request, "max");
  return { ...rest, reasoning: effort ? ({ effort } as ResponsesSettings["reasoning"]) : undefined };
}

/** With no limit, the server's own applies. OpenRouter would want credit for the whole of a ceiling that it was sent. */
export function chatSettings(request: WireRequest): object {
  const { provider } = request.endpoint;
  const { effort, temperature, max_output_tokens } = sent(request, provider === "openrouter" ? "xhigh" : "high");
  return {
    temperature,
    // OpenAI's reasoning models, which Bedrock serves, refuse the older name. Ollama reads no other.
    [provider === "bedrock" ? "max_completion_tokens" : "max_tokens"]: max_output_tokens,
    ...(provider === "openrouter" ? { reasoning: effort && { effort } } : { reasoning_effort: effort }),
  };
}
