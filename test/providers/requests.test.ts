import { expect } from "vitest";
import { ask, exchange, GO, test } from "../support/direct-model.js";
import { attempts, call, httpError, MODELS, raw, say, together } from "../support/model-server.js";

const BEDROCK = "bedrock/us.anthropic.claude-sonnet-5-5";
const done = say("Done.");
const tool = (parameters) => ({ name: "t", description: "A tool.", parameters });
const object = (properties, more?) => ({ type: "object", properties, ...more });
const tools = [tool(object({}))];
const text = { type: "string" };

test("Claude is asked for its thinking and its arguments as they are written, where it can be", async ({ server }) => {
  server.script([done]);
  for (const model of [MODELS.messages, BEDROCK]) await ask(server, model, { tools });

  expect(server.refusals).toEqual([]);
  expect(server.requests[0].body).toMatchObject({
    thinking: { display: "summarized" },
    tools: [{ eager_input_streaming: true }],
  });
});

test.for([
  [MODELS.responses, '"summary":"auto"', "Your organization must be verified to generate reasoning summaries."],
  [MODELS.messages, "eager_input_streaming", "tools.0.custom.eager_input_streaming: Extra inputs are not permitted"],
])("%s is no longer sent %s once it has refused that", async ([model, field, message], { server }) => {
  server.script([attempts(httpError(400, { message }), done)]);
  for (const _ of "12") expect(await ask(server, model, { tools })).toMatchObject({ draft: "Done." });

  expect(server.requests.map(({ body }) => JSON.stringify(body).includes(field))).toEqual([true, false, false]);
});

test("OpenAI gets one cache key for each conversation, and an old model no request for a summary", async ({
  server,
}) => {
  server.script([done]);
  for (const conversation of ["a", "a", "b".repeat(200)]) await ask(server, "openai/gpt-4.1", { conversation });
  const [first, second, other] = server.requests.map(({ body }) => body.prompt_cache_key);

  expect(server.refusals).toEqual([]);
  expect(second).toBe(first);
  expect(other).not.toBe(first);
});

test.for([
  [MODELS.messages, 2, []],
  [MODELS.messages, 12, [0]],
  [BEDROCK, 2, [2]],
  [BEDROCK, 12, [0, 2]],
])("on %s, after %i calls, messages %j have a cache mark", async ([model, calls, marked], { server }) => {
  server.script([together(...Array(calls).fill(call("t", {}, { thinking: "Many." }))), done]);
  await ask(server, model, { messages: [GO, ...exchange(await ask(server, model))] });
  const { messages } = server.requests[1].body;

  expect(server.refusals).toEqual([]);
  expect([...messages.keys()].filter((index) => messages[index].content.at(-1).cache_control)).toEqual(marked);
});

test("a model that takes no user's message after a result gets a reply between them", async ({ server }) => {
  server.script([call("t", {}), done, done]);
  const model = "openrouter/mistralai/devstral";
  const messages = [GO, ...exchange(await ask(server, model, { tools })), { role: "user", text: "Also this." }];
  for (const _ of "12") expect(await ask(server, model, { messages, tools })).toMatchObject({ draft: "Done." });

  expect(server.refusals).toEqual(["Unexpected role 'user' after role 'tool'"]);
  expect(server.requests.at(-1).last).toBe("Also this.");
});

const AWKWARD = {
  $schema: "https://json-schema.org/draft/2020-12/schema",
  $defs: { node: object({ name: text, children: { type: "array", items: { $ref: "#/$defs/node" } } }) },
  properties: {
    count: { type: "integer", exclusiveMinimum: 0 },
    ratio: { type: "number", exclusiveMaximum: 1 },
    note: { type: ["string", "null"], description: "A note.", maxLength: 10_000 },
    pattern: { type: "string", pattern: "^(?!-).*" },
    day: { type: "string", format: "date" },
    level: { enum: [1, 2] },
    list: { type: "array" },
    tree: { $ref: "#/$defs/node" },
    both: { allOf: [object({ a: text }, { required: ["a", "gone"] }), object({ b: text })] },
    args: { type: "object", propertyNames: text, additionalProperties: {} },
  },
  oneOf: [
    object({ kind: { const: "file" }, path: text }, { required: ["kind", "path"] }),
    object({ kind: { const: "page" } }, { required: ["kind"] }),
  ],
};

test("every wire takes an awkward schema, which keeps its meaning", async ({ server }) => {
  server.script([done]);
  for (const model of [...Object.values(MODELS), "gemini", "openrouter/google/gemini-3.5-flash"])
    await ask(server, model, { tools: [tool(AWKWARD)] });
  const open = { type: "object", additionalProperties: true };

  expect(server.refusals).toEqual([]);
  expect(server.requests).toHaveLength(5);
  expect(server.requests[2].body.tools[0].function.parameters).toEqual(
    object(
      {
        count: { type: "integer", minimum: 1 },
        ratio: { type: "number", description: "Below 1." },
        note: { anyOf: [text, { type: "null" }], description: "A note." },
        pattern: text,
        day: { type: "string", description: "Format: date." },
        level: { type: "number", description: "One of [1,2]." },
        list: { type: "array", items: {} },
        tree: object({ name: text, children: { type: "array", items: open } }),
        both: object({ a: text, b: text }, { required: ["a"] }),
        args: open,
        kind: { anyOf: ["file", "page"].map((kind) => ({ type: "string", enum: [kind] })) },
        path: text,
      },
      { required: ["kind"] },
    ),
  );
});

test("references that multiply give a schema of bounded size", async ({ server }) => {
  const level = (n) => [n, object({ a: { $ref: `#/$defs/${n + 1}` }, b: { $ref: `#/$defs/${n + 1}` } })];
  const $defs = Object.fromEntries(Array.from({ length: 40 }, (_, n) => level(n)));
  server.script([done]);
  await ask(server, MODELS.chat, { tools: [tool({ $defs, $ref: "#/$defs/0" })] });

  expect(JSON.stringify(server.requests[0].body.tools).length).toBeLessThan(20_000);
});

test("Gemini writes an object of any keys as a string, and the tool gets the object", async ({ server }) => {
  const args = { args: '{"path":"a"}', note: '{"stays":1}', tree: { children: ['{"name":"x"}', { name: "y" }] } };
  server.script([call("t", args)]);
  const { parts } = await ask(server, "gemini", { tools: [tool(AWKWARD)] });

  expect(server.requests[0].body.tools[0].function.parameters.properties.args.type).toBe("string");
  expect(parts[0].args).toEqual({ ...args, args: { path: "a" }, tree: { children: [{ name: "x" }, { name: "y" }] } });
});

test("a call that comes whole in the first event of its message or its block keeps its input", async ({ server }) => {
  const block = { type: "tool_use", id: "x", name: "t", input: { path: "a" } };
  const start = (content) => ({ type: "message_start", message: { content, stop_reason: "tool_use", usage: {} } });
  for (const events of [
    [start([block])],
    [start([]), { type: "content_block_start", index: 0, content_block: block }],
  ]) {
    server.script([raw(...events, { type: "message_stop" })]);
    expect(await ask(server, MODELS.messages)).toMatchObject({ parts: [{ args: { path: "a" } }] });
  }
});
