import { createHash } from "node:crypto";

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export function demand(condition, message, status = 400) {
  if (!condition) throw new Refusal(message, status);
}

export function sign(...values) {
  return createHash("sha256").update(JSON.stringify(values)).digest("base64");
}

/** Cuts text into the pieces of a stream. */
export function pieces(text = "") {
  const characters = [...text];
  const half = Math.ceil(characters.length / 2);
  return [characters.slice(0, half).join(""), characters.slice(half).join("")].filter(Boolean);
}

export function textIn(content) {
  return typeof content === "string" ? content : (content ?? []).map((block) => block.text ?? "").join("");
}

/** Of the neutral view: each call has an id of its own and exactly one result, straight after it. */
export function checkPairs(messages) {
  const seen = new Set();
  const open = new Set();
  demand(messages.length > 0, "At least one message is required");
  for (const { role, id, calls = [] } of [...messages, { role: "end" }]) {
    if (role === "tool") demand(open.delete(id), `The result ${id} answers no call of the message before it`);
    else demand(open.size === 0, `No result follows the call ${[...open]}`);
    for (const call of calls) {
      demand(/^[\w-]{1,64}$/.test(call.id ?? "") && !seen.has(call.id), `The call id ${call.id} is invalid or reused`);
      demand(/^[\w-]{1,64}$/.test(call.name), `Invalid tool name ${call.name}`);
      demand(call.args?.constructor === Object, `The arguments of ${call.id} are not a JSON object`);
      seen.add(call.id);
      open.add(call.id);
    }
  }
}

export function openAiError(status, { message = `Status ${status}`, ...rest }) {
  return { error: { message, type: status < 500 ? "invalid_request_error" : "server_error", code: null, ...rest } };
}
