// What the real APIs refuse of effort, temperature and the limit on a reply.
import { demand } from "./rules.js";

const TO_HIGH = ["low", "medium", "high"];
const ALL = [...TO_HIGH, "xhigh", "max"];

/** Each family's levels of effort and its longest reply. The first match counts. */
const FAMILIES = [
  [/claude-opus-4-5/, TO_HIGH, 64_000],
  [/claude-\w+-4-5/, [], 64_000],
  [/claude-\w+-(4-[6-9]|5)/, ALL, 128_000],
  [/^gpt-4/, [], 32_768],
  [/^o\d/, TO_HIGH, 100_000],
  [/^gpt-5\.[2-5]/, [...TO_HIGH, "xhigh"], 128_000],
  [/^gpt-(5\.6|6)/, ALL, 128_000],
  [/^gemini-|gpt-oss/, TO_HIGH, 65_536],
];

function check(model, { effort, temperature = 1, limit = 16 }, least = 1) {
  const [, levels = ALL, ceiling = Infinity] = FAMILIES.find(([pattern]) => pattern.test(model)) ?? [];
  demand(effort === undefined || levels.includes(effort), `${model} does not support the effort ${effort}`);
  demand(typeof temperature === "number" && temperature >= 0 && temperature <= 2, "temperature must be from 0 to 2");
  demand(Number.isInteger(limit) && limit >= least && limit <= ceiling, `${model} cannot write ${limit} tokens`);
}

function refuse(body, ...names) {
  for (const name of names) demand(!(name in body), `Unsupported parameter: '${name}'`);
}

export function checkMessagesSettings(body) {
  refuse(body, "temperature", "top_p", "top_k", "effort", "reasoning", "reasoning_effort");
  const budget = body.thinking?.budget_tokens;
  demand(body.max_tokens > (budget ?? 0), "max_tokens must be greater than the thinking budget");
  demand(budget === undefined || budget >= 1024, "budget_tokens must be at least 1024");
  check(body.model, { effort: body.output_config?.effort, limit: body.max_tokens });
}

export function checkResponsesSettings(body) {
  refuse(body, "max_tokens", "max_completion_tokens", "effort", "reasoning_effort");
  if (/^(gpt-[56]|o\d)/.test(body.model)) refuse(body, "temperature");
  const { model, reasoning, temperature, max_output_tokens: limit } = body;
  check(model, { effort: reasoning?.effort, temperature, limit }, 16);
}

export function checkChatSettings(body) {
  const { model, reasoning, reasoning_effort, temperature, max_tokens, max_completion_tokens } = body;
  refuse(body, "max_output_tokens", "effort");
  demand(!(max_tokens && max_completion_tokens), "max_tokens and max_completion_tokens cannot both be set");
  if (/^(openai\.)?(gpt-[56]|o\d)/.test(model)) refuse(body, "max_tokens", "temperature");
  if (/^gemini-/.test(model)) refuse(body, "reasoning");
  const effort = reasoning?.effort ?? reasoning_effort;
  check(model, { effort, temperature, limit: max_tokens ?? max_completion_tokens });
}
