// A loopback model that streams Messages, Responses and Chat Completions, and refuses what the real APIs refuse.
import { once } from "node:events";
import { createServer } from "node:http";
import { text as bodyOf } from "node:stream/consumers";
import { chat } from "./wires/chat.js";
import { messages } from "./wires/messages.js";
import { responses } from "./wires/responses.js";
import { demand, Refusal } from "./wires/rules.js";

export const KEY = "sk-planted-5f0c2a9e71d84b36";

/** A model for each wire format. */
export const MODELS = { messages: "anthropic/claude-sonnet-5-5", responses: "openai/gpt-5.6-terra", chat: "local/m" };

const WIRES = { "/v1/messages": messages, "/v1/responses": responses, "/v1/chat/completions": chat };
const USUAL_USAGE = { input: 100, output: 20, cached: 0, written: 0, reasoning: 0 };
const PING_MS = 100;

/**
 * `more` may hold `thinking` (text, which is signed), `stop` (`length`, `refusal` or `pause`), `usage` (as USUAL_USAGE,
 * where the last three are parts of the first two), and `breaks`: `close`, `reset`, `error` or `stall` before the finish.
 */
export const say = (text, more) => ({ text, ...more });

/** `args` that are a string are sent as they are. */
export const call = (name, args = {}, more = {}) => ({ calls: [{ name, args }], ...more });

/** One reply that holds the text and the calls of several. */
export const together = (...replies) =>
  Object.assign({}, ...replies, { calls: replies.flatMap((reply) => reply.calls ?? []) });

/** `error` holds `message`, `type` and `code`. */
export const httpError = (status, error = {}, headers = {}) => ({ status, error, headers });

/** Stream events, sent as they are. */
export const raw = (...chunks) => ({ chunks });

/** Not sent until `release()`. `reached` resolves to the first request for it. */
export function held(reply) {
  const gate = {};
  gate.reached = new Promise((resolve) => Object.assign(gate, { reach: resolve }));
  gate.released = new Promise((resolve) => Object.assign(gate, { release: resolve }));
  const answer = async (request) => {
    gate.reach(request);
    await gate.released;
    return reply;
  };
  return Object.assign(answer, { reached: gate.reached, release: gate.release });
}

/** Each time that it is asked for, the next of these, and then always the last. */
export function attempts(...replies) {
  let asked = 0;
  return () => replies[Math.min(asked++, replies.length - 1)];
}

const FACTS = /\n\n<workspace>\n(.*)\n<\/workspace>$/s;

function withBriefingRead(view) {
  const listed = /^# More tools\n.*\n((?:- .*\n)+)/m.exec(view.system ?? "")?.[1] ?? "";
  const names = listed.replace(/ \(.*?\)(?=[:,\n])|,/g, "").replace(/^- \S+: /gm, "");
  const facts = [];
  const messages = view.messages.map((message) => {
    const found = message.role === "user" && FACTS.exec(message.text);
    if (found) facts.push(found[1]);
    return found ? { ...message, text: message.text.slice(0, found.index) } : message;
  });
  return { ...view, messages, facts, offered: [...view.tools, ...(names.match(/\S+/g) ?? [])] };
}

export class ModelServer {
  /**
   * Each is `{ wire, model, system, tools, messages, position, last, body, headers, at }` on every wire. `tools` are names,
   * `position` counts the assistant's messages, and `last` is the text of the last message. A message is `{ role, text }`:
   * `user`, `assistant` with `calls: [{ id, name, args }]` and `thinking: [text]`, or `tool` with `id`.
   * `offered` adds to `tools` those that the prompt lists. `facts` are the workspace's, which a message's `text` leaves out.
   */
  requests = [];
  /** Why each refused request was refused. */
  refusals = [];
  /** What `GET /v1/models` gives. */
  listing = { data: [] };
  replies = [];
  served = 0;

  /** Set for other makers' clients, which send much that `check` has no rules for. It still records. */
  lenient = false;

  /** `check: false` neither checks nor records, for benchmarks. `script` adds `env` to `environment`. */
  static async start({ check = true, environment = {} } = {}) {
    const model = Object.assign(new ModelServer(), { check, environment });
    model.server = createServer((request, response) => model.serve(request, response));
    await once(model.server.listen(0, "127.0.0.1"), "listening");
    model.url = `http://127.0.0.1:${model.server.address().port}`;
    return model;
  }

  /** The providers that have a usual address, pointed here. */
  get addresses() {
    const names = ["OPENAI", "OPENROUTER", "GEMINI", "OLLAMA"].map((name) => [`${name}_BASE_URL`, `${this.url}/v1`]);
    return { ANTHROPIC_BASE_URL: this.url, ...Object.fromEntries(names) };
  }

  /** Every provider's address and key. */
  get env() {
    const keys = ["ANTHROPIC", "OPENAI", "OPENROUTER", "GEMINI"].map((name) => [`${name}_API_KEY`, KEY]);
    return { ...this.addresses, ...Object.fromEntries(keys), OUTLAST_LOCAL_URL: `${this.url}/v1` };
  }

  /** A list, read by position in the conversation, or a function of the request. A reply may itself be either. */
  script(replies) {
    this.replies = replies;
    Object.assign(this.environment, this.env);
  }

  async close() {
    this.server.closeAllConnections();
    await new Promise((resolve) => this.server.close(resolve));
  }

  /** Refuses connections until the function that this gives is called. */
  async goAway() {
    const { port } = this.server.address();
    await this.close();
    return () => once(this.server.listen(port, "127.0.0.1"), "listening");
  }

  async serve(incoming, response) {
    // Bedrock has a prefix for each maker's format.
    const wire = WIRES[incoming.url.replace(/\?.*|^\/anthropic(?=\/v1\/messages)|^\/openai(?=\/v1\/chat)/g, "")];
    if (incoming.url === "/v1/models") return json(response, 200, this.listing);
    if (!wire) return json(response, 404, { error: { message: `No route ${incoming.url}` } });
    try {
      const request = this.admit(wire, incoming.headers, await bodyOf(incoming));
      let reply = this.replies;
      while (typeof reply === "function" || Array.isArray(reply))
        reply = Array.isArray(reply) ? reply[request.position] : await reply(request);
      demand(reply, `The test's script has no reply ${request.position + 1}`);
      if (reply.status) json(response, reply.status, wire.error(reply.status, reply.error), reply.headers);
      else this.stream(wire, request, reply, response);
    } catch (error) {
      const status = error instanceof Refusal ? error.status : 400;
      this.refusals.push(error.message);
      json(response, status, wire.error(status, { message: error.message }));
    }
  }

  admit(wire, headers, text) {
    const body = JSON.parse(text, this.check ? wellFormed : undefined);
    if (this.check && !this.lenient) {
      const key = headers["x-api-key"] ?? headers.authorization?.replace(/^Bearer /, "");
      // A local server takes no key, and the SDK must send something.
      demand(key === KEY || (wire === chat && key === "none"), `Incorrect API key provided: ${key}`, 401);
      demand(body.stream === true && body.model, "model and stream are required");
      wire.check(body, headers);
    }
    const view = withBriefingRead(wire.view(body));
    const position = view.messages.filter(({ role }) => role === "assistant").length;
    const last = view.messages.at(-1)?.text;
    const request = { wire: wire.name, model: body.model, ...view, position, last, body, headers, at: Date.now() };
    if (this.check) this.requests.push(request);
    return request;
  }

  stream(wire, request, reply, response) {
    const serial = ++this.served;
    const calls = (reply.calls ?? []).map(({ args = {}, ...rest }, index) => ({
      id: `call_${serial}_${index}`,
      json: typeof args === "string" ? args : JSON.stringify(args),
      ...rest,
    }));
    const whole = { ...reply, calls, serial, usage: { ...USUAL_USAGE, ...reply.usage } };
    if (!request.body.stream && wire.whole) return json(response, 200, wire.whole(whole, request.body));
    const { content, finish } = reply.chunks ? { content: reply.chunks, finish: [] } : wire.events(whole, request.body);
    const frames = (events) =>
      events.map((event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`).join("");

    response.writeHead(200, { "content-type": "text/event-stream" });
    if (!reply.breaks) response.end(frames([...content, ...finish]) + wire.done);
    else if (reply.breaks === "close") response.end(frames(content));
    else if (reply.breaks === "error") response.end(frames([...content, wire.overloaded]));
    else if (reply.breaks === "reset") response.write(frames(content), () => response.destroy());
    // A reset can overtake what was sent just before it.
    else if (reply.breaks === "late reset")
      response.write(frames(content), () => setTimeout(() => response.destroy(), 1000));
    else if (!response.destroyed) {
      response.write(frames(content));
      const pings = setInterval(() => response.write(wire.ping), PING_MS);
      response.on("close", () => clearInterval(pings));
    }
  }
}

function wellFormed(key, value) {
  demand(key.isWellFormed() && (typeof value !== "string" || value.isWellFormed()), "no low surrogate in string");
  return value;
}

function json(response, status, body, headers = {}) {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}
