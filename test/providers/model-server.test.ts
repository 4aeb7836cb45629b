// The provider tests prove something only as long as this server refuses what the real APIs do.
import { expect } from "vitest";
import { ask, test as direct, exchange, GO } from "../support/direct-model.js";
import { call, KEY, say } from "../support/model-server.js";
import { test } from "../support/pooled-stack.js";

const WIRES = [
  ["sonnet", "messages", "messages"],
  ["gpt", "responses", "input"],
  ["local/m", "chat/completions", "messages"],
];

test.for(WIRES)(
  "a request that %s made is accepted, and refused once it is damaged",
  async ([model, path, list], { stack }) => {
    stack.model.script([call("ls", { path: "." }, { thinking: "Look first." }), say("Done.")]);
    await stack.outlast.runs.wait((await stack.outlast.runs.start("Go", { model })).id);
    const { body } = stack.model.requests.at(-1);
    const json = JSON.stringify(body);
    const items = body[list];
    const refusal = async (text, key = KEY) => {
      const headers = { authorization: `Bearer ${key}`, "anthropic-version": "2026-10-21" };
      const response = await fetch(`${stack.model.url}/v1/${path}`, { method: "POST", headers, body: text });
      const answer = await response.text();
      return response.ok ? null : answer;
    };

    expect(await refusal(json)).toBeNull();
    expect(await refusal(json, "wrong")).toMatch(/API key/);
    expect(await refusal(JSON.stringify({ ...body, [list]: items.slice(0, -1) }))).toMatch(/No result follows/);
    expect(await refusal(JSON.stringify({ ...body, [list]: [...items, items.at(-1)] }))).toMatch(/answers no call/);
    expect(await refusal(json.replace("Look first.", "Look last."))).toMatch(/signature|encrypted/);
    expect(await refusal(json.replace('"Go', '"\\ud83d'))).toMatch(/surrogate/);
    expect(await refusal(json.replace(/(?<="input":)\{"path":"\."\}|(?<="arguments":)"\{.*?\}"/, '"{"'))).toMatch(
      /JSON/,
    );
    if (path === "messages") expect(await refusal(json.replace("You are", "Thou art"))).toMatch(/signature/);
  },
);

async function refusalOf(server, path, body) {
  const headers = { authorization: `Bearer ${KEY}`, "anthropic-version": "2026-10-21" };
  const response = await fetch(`${server.url}/v1/${path}`, { method: "POST", headers, body: JSON.stringify(body) });
  const answer = await response.text();
  return response.ok ? null : answer;
}

direct(
  "Claude's thinking is refused once anything before it has changed, and Bedrock's extra fields",
  async ({ server }) => {
    const tools = [{ name: "ls", description: "Lists.", parameters: { type: "object" } }];
    const history = [GO];
    server.script(({ position }) => call("ls", {}, { thinking: `Thought ${position}` }));
    for (const _ of "1234") history.push(...exchange(await ask(server, "sonnet", { messages: [...history], tools })));
    const { body } = server.requests.at(-1);
    const after = (change) => {
      const copy = structuredClone(body);
      change(copy);
      return refusalOf(server, "messages", copy);
    };

    expect(await after(({ messages }) => messages[1].content.shift())).toBeNull();
    for (const change of [
      ({ system }) => (system[0].text += " It is noon."),
      ({ tools }) => tools.push({ ...tools[0], name: "more" }),
      ({ messages }) => (messages[2].content[0].content = "cleared"),
      ({ messages }) => messages.splice(1, 2),
      ({ messages }) => messages[3].content.shift(),
    ])
      expect(await after(change)).toMatch(/Invalid signature/);
    const bedrock = { model: "us.anthropic.claude-sonnet-5-5" };
    expect(await after((copy) => Object.assign(copy, bedrock))).toMatch(/cache_control: Extra/);
    expect(await after((copy) => Object.assign(copy, bedrock, { cache_control: undefined }))).toMatch(/eager_input/);
  },
);

direct("schemas outside the portable subset are refused, and calls without their thinking", async ({ server }) => {
  server.script(() => say("Done."));
  const user = { role: "user", content: "Go" };
  const chat = (model, more) =>
    refusalOf(server, "chat/completions", { model, stream: true, messages: [user], ...more });
  const offer = (model, a) =>
    chat(model, {
      tools: [{ type: "function", function: { name: "t", parameters: { type: "object", properties: { a } } } }],
    });

  expect(await offer("m", { type: "object", additionalProperties: true })).toBeNull();
  for (const schema of [
    { type: "integer", exclusiveMinimum: 0 },
    { type: ["string", "null"] },
    { type: "object", propertyNames: {} },
    { type: "array", items: { type: "string", pattern: "^(?!-)" } },
    { type: "array" },
    { type: "string", maxLength: 5000 },
    { type: "integer", enum: [1] },
    { type: "object", required: ["gone"] },
    { $ref: "#" },
  ])
    expect(await offer("m", schema)).toMatch(/Invalid schema at t\.a/);
  expect(await offer("gemini-3.5-flash", { type: "object" })).toMatch(/non-empty/);

  const made = {
    role: "assistant",
    tool_calls: [{ id: "x", type: "function", function: { name: "t", arguments: "{}" } }],
  };
  const messages = [user, made, { role: "tool", tool_call_id: "x", content: "ok" }];
  expect(await chat("m", { messages })).toBeNull();
  expect(await chat("gemini-3.5-flash", { messages })).toMatch(/missing a thought_signature/);
  expect(await chat("deepseek-v4", { messages })).toMatch(/reasoning_content is missing/);
});
