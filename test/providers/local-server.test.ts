import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { call, say } from "../support/model-server.js";
import { test } from "../support/pooled-stack.js";

const LLAMA = { id: "smol.gguf", owned_by: "llamacpp", meta: { n_ctx: 8192, n_ctx_train: 32_768 } };

async function turn(stack, options = {}) {
  const { id } = await stack.outlast.runs.start("Go", { model: "local/m", approve: "auto", ...options });
  return stack.outlast.runs.wait(id);
}

/** What llama-server adds to the scripted model: a time of loading, and a template that may have no place for tools. */
async function llamaServer(stack, state) {
  const server = createServer(async (request, response) => {
    const reply = (status, body) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
    if (state.loading-- > 0) return reply(503, { error: { code: 503, message: "Loading model" } });
    if (request.url !== "/apply-template") return stack.model.serve(request, response);
    const { messages, tools } = await json(request);
    reply(200, { prompt: JSON.stringify(state.rendersTools ? [tools, messages] : messages) });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  stack.model.listing = { data: [LLAMA] };
  stack.env.OUTLAST_LOCAL_URL = `http://127.0.0.1:${server.address().port}/v1`;
}

test.for([
  ["llama.cpp's, under any name", [LLAMA], {}, 8192],
  [
    "vLLM's, by name",
    [
      { id: "other", max_model_len: 4096 },
      { id: "m", max_model_len: 16_000 },
    ],
    {},
    16_000,
  ],
  ["the user's, first of all", [LLAMA], { context: 6000 }, 6000],
  ["the usual one, where the server names none", [{ id: "m", max_model_len: null }], {}, 128_000],
])("a local model's window is %s", async ([, data, options, window], { stack }) => {
  stack.model.script([say("Done.")]);
  stack.model.listing = { data };

  expect(await turn(stack, options)).toMatchObject({ answer: "Done.", context: { window } });
  expect(stack.model.requests[0].offered.includes("edit_file")).toBe(window > 24_000);
});

test("a server that is loading is waited for, and a template that drops the tools is refused", async ({ stack }) => {
  const state = { loading: 1, rendersTools: false };
  stack.model.script([say("Done.")]);
  await llamaServer(stack, state);

  const { id, ...refused } = await turn(stack);
  expect(refused).toMatchObject({ status: "failed", cause: expect.stringContaining("--chat-template-file") });
  expect(await stack.events(id, "retrying")).toMatchObject([{ cause: expect.stringContaining("Loading model") }]);
  expect(stack.model.requests).toEqual([]);

  state.rendersTools = true;
  await stack.outlast.runs.resume(id);
  expect(await stack.outlast.runs.wait(id)).toMatchObject({ answer: "Done.", context: { window: 8192 } });
});

test("a local model's schemas hold nothing that llama.cpp's grammar refuses, and are still enforced", async ({
  stack,
}) => {
  stack.model.script([call("grep", { pattern: "x".repeat(10_001) }), say("Done.")]);
  await turn(stack);
  const { body, last } = stack.model.requests.at(-1);

  expect(JSON.stringify(body.tools)).not.toMatch(/"pattern":"|"max(Length|Items)":([2-9]\d{3}|\d{5})/);
  const grep = body.tools.find((tool) => tool.function.name === "grep").function;
  expect(grep.parameters.properties.pattern).toEqual({ type: "string" });
  expect(last).toMatch(/Bad arguments for grep.*10000/s);
});

test("a local model that writes a call as text is sent back, once in a turn", async ({ stack }) => {
  const written = (name) => `\`\`\`json\n{\n  "name": "${name}",\n  "arguments": {}\n}\n\`\`\``;
  stack.model.script([say(written("ls")), call("ls"), say(written("ls"))]);
  expect(await turn(stack)).toMatchObject({ status: "completed", answer: written("ls"), tool_calls: 1 });
  expect(stack.model.requests[1].last).toContain("You wrote a call as text");

  stack.model.script([say(written("ls"))]);
  expect(await turn(stack, { maxSteps: 1 })).toMatchObject({ status: "completed", answer: written("ls") });
  stack.model.script([say(written("get_weather"))]);
  expect(await turn(stack)).toMatchObject({ status: "completed", steps: 1 });
  stack.model.script([say(written("ls"))]);
  expect(await turn(stack, { model: "sonnet" })).toMatchObject({ status: "completed", steps: 1 });
});

test("a seat is reminded to finish with a call, even if it was cut off before", async ({ stack }) => {
  stack.model.script([say("It is", { stop: "length" }), say(" 42."), call("final_answer", { answer: "42" })]);
  const { id } = await stack.outlast.fleets.start("What?", { strategy: "single", fleet: "local/m", python: false });

  expect(await stack.outlast.runs.wait(id)).toMatchObject({ answer: "42" });
});
