import { checkPairs, demand, openAiError, pieces, sign, textIn } from "./rules.js";
import { checkTools } from "./schemas.js";
import { checkResponsesSettings } from "./settings.js";

const STOPS = { length: "max_output_tokens", refusal: "content_filter" };

const sealed = (model, { id, summary }) => sign(model, id, summary);
const isAssistants = (item) => item?.role === "assistant" || /^(reasoning|.*_call)$/.test(item?.type);

function view({ instructions = "", tools = [], input }) {
  const messages = [];
  for (const [index, item] of input.entries()) {
    if (item.type?.endsWith("_call_output")) messages.push({ role: "tool", id: item.call_id, text: item.output });
    else if (!isAssistants(item)) messages.push({ role: item.role, text: textIn(item.content) });
    else {
      if (!isAssistants(input[index - 1])) messages.push({ role: "assistant", text: "", calls: [], thinking: [] });
      const reply = messages.at(-1);
      if (item.type === "reasoning") reply.thinking.push(textIn(item.summary));
      else if (item.role) reply.text += textIn(item.content);
      else reply.calls.push({ id: item.call_id, name: item.name, args: item.input ?? JSON.parse(item.arguments) });
    }
  }
  return { system: instructions, tools: tools.map(({ name }) => name), messages };
}

function check(body) {
  checkResponsesSettings(body);
  checkTools(
    (body.tools ?? []).map(({ name, parameters }) => ({ name, schema: parameters })),
    body.model,
  );
  demand((body.prompt_cache_key ?? "").length <= 64, "prompt_cache_key: string too long");
  demand(!body.reasoning?.summary || !/^gpt-[34]/.test(body.model), "Unsupported parameter: 'reasoning.summary'");
  for (const tool of body.tools ?? []) demand("strict" in tool, `${tool.name}: strict is on unless it is set`);
  checkPairs(view(body).messages);
  for (const [index, item] of body.input.entries()) {
    demand(item.role || /^(reasoning|function_call(_output)?)$/.test(item.type), `Unknown item ${item.type}`);
    // The ids that this server gives name the reasoning that an item is tied to.
    const tie = /^(?:fc|msg)_(rs_\d+)/.exec(item.id ?? "")?.[1];
    if (tie)
      demand(
        body.input.some(({ id }) => id === tie),
        `${item.id} was provided without its reasoning item`,
      );
    if (item.type !== "reasoning") continue;
    demand(item.encrypted_content === sealed(body.model, item), "The encrypted content could not be verified");
    demand(body.input[index + 1]?.id?.includes(item.id), `${item.id} was provided without its required following item`);
  }
}

function events({ text, thinking, calls, stop, usage, serial }, body) {
  const tie = thinking === undefined ? serial : `rs_${serial}`;
  const output = calls.map(({ id, name, json, extra }, index) => ({
    type: "function_call",
    id: `fc_${tie}_${index}`,
    call_id: id,
    name,
    arguments: json,
    ...extra,
  }));
  if (text) {
    const content = [{ type: "output_text", text, annotations: [] }];
    const phase = calls.length > 0 ? "commentary" : "final_answer";
    output.unshift({ type: "message", id: `msg_${tie}`, role: "assistant", status: "completed", phase, content });
  }
  if (thinking !== undefined) {
    const item = { type: "reasoning", id: tie, summary: [{ type: "summary_text", text: thinking }] };
    output.unshift({ ...item, encrypted_content: sealed(body.model, item) });
  }
  const status = STOPS[stop] ? "incomplete" : "completed";
  const response = {
    id: `resp_${serial}`,
    status,
    output,
    incomplete_details: STOPS[stop] ? { reason: STOPS[stop] } : null,
    usage: {
      input_tokens: usage.input,
      output_tokens: usage.output,
      total_tokens: usage.input + usage.output,
      input_tokens_details: { cached_tokens: usage.cached, cache_write_tokens: usage.written },
      output_tokens_details: { reasoning_tokens: usage.reasoning },
    },
  };
  return {
    content: [
      { type: "response.created", response: { id: response.id, status: "in_progress", output: [] } },
      ...output.flatMap((item, output_index) => [
        { type: "response.output_item.added", output_index, item: { type: item.type, id: item.id } },
        ...pieces(textIn(item.content)).map((delta) => ({ type: "response.output_text.delta", output_index, delta })),
        ...pieces(item.arguments).map((delta) => ({
          type: "response.function_call_arguments.delta",
          output_index,
          delta,
        })),
        { type: "response.output_item.done", output_index, item },
      ]),
    ],
    finish: [{ type: `response.${status}`, response }],
  };
}

export const responses = {
  name: "responses",
  view,
  check,
  events,
  error: openAiError,
  overloaded: { type: "response.failed", response: { error: { code: "server_error", message: "Overloaded" } } },
  ping: 'event: keepalive\ndata: {"type":"keepalive"}\n\n',
  done: "",
};
