import { expect } from "vitest";
import { textOf } from "../../dist/lib/engine/messages.js";
import { ask, exchange, GO, listening, test } from "../support/direct-model.js";
import { call, raw, say } from "../support/model-server.js";

const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });
const written = (pieces, reason = "stop") => raw(...pieces.map((content) => chunk({ content })), chunk({}, reason));
const usage = { choices: [], usage: { prompt_tokens: 9, completion_tokens: 2 } };
const calling = (json) => chunk({ tool_calls: [{ index: 0, id: "x", function: { name: "ls", arguments: json } }] });

test("content that is a list of parts gives its text, without the thinking", async ({ server }) => {
  const thinking = { type: "thinking", thinking: [{ type: "text", text: "maybe 5" }] };
  server.script([written([[thinking], [{ type: "text", text: "It is" }], " 4"])]);

  expect(await ask(server, "local/m")).toMatchObject({ parts: [{ text: "It is 4" }], draft: "It is 4" });
});

test.for([
  ["<think>maybe 5</think>4", "4"],
  ["\n<think>\na <b>\n</think>\n\n<think>c</think> 4 </think>", "4 </think>"],
  ["<think>maybe 5</think>\n", ""],
  ["<think>\nnever closed", ""],
  ["Wrap it in <think>these</think> tags.", null],
  ["  <thinker>4</thinker>", null],
  ["Like so:\n```\n</think>\n```", null],
])("%j is answered %j however it is split, and no draft shows more", async ([text, expected], { server }) => {
  for (const pieces of [[text], [...text], text.match(/.{1,5}/gs)]) {
    server.script([written(pieces)]);
    const { parts, draft } = await ask(server, "local/m");

    expect([textOf(parts), draft]).toEqual([expected ?? text, expected ?? text]);
  }
});

test.for([
  ["<think> is the tag that opens it.", "stop", "<think> is the tag that opens it."],
  ["<think> so far I have", "length", ""],
  ["maybe 5\n</think>\n\n4", "stop", "4"],
  ["<", "stop", "<"],
])("%j, ended by %s, is known only then to be %j", async ([text, reason, answer], { server }) => {
  server.script([written([...text], reason)]);

  expect(textOf((await ask(server, "local/m")).parts)).toBe(answer);
});

test.for(["reasoning_content", "reasoning"])("thinking in %s goes back in that field", async (field, { server }) => {
  const thoughts = ["Look", " first."].map((text) => chunk({ [field]: text }));
  server.script([raw(...thoughts, calling("{}"), chunk({}, "tool_calls")), say("Done.")]);
  const first = await ask(server, "local/m");
  await ask(server, "local/m", { messages: [GO, ...exchange(first)] });

  expect(first.draft).toBe("");
  expect(server.requests[1].body.messages[2]).toEqual({
    role: "assistant",
    content: null,
    tool_calls: [expect.anything()],
    [field]: "Look first.",
  });
});

test("a server that demands thinking beside calls that have none gets a placeholder from then on", async ({
  server,
}) => {
  server.script([call("ls"), say("Done.")]);
  const messages = [GO, ...exchange(await ask(server, "local/m"))];

  for (const _ of "12") expect(await ask(server, "local/kimi-k2.5", { messages })).toMatchObject({ draft: "Done." });
  expect(server.refusals).toEqual([expect.stringContaining("reasoning_content is missing")]);
});

test("with no finish_reason, a reply is whole only if it has its usage, its calls and [DONE]", async ({ server }) => {
  const text = chunk({ content: "4" });
  server.script([raw(text, usage)]);
  expect(await ask(server, "local/m")).toMatchObject({ stop: "end", draft: "4", tokens: { input_tokens: 9 } });

  for (const broken of [
    raw(text),
    { ...raw(text, usage), breaks: "close" },
    raw(calling('{"path":'), usage),
    raw(text, chunk({}, "insufficient_system_resource"), usage),
  ]) {
    server.script([broken]);
    expect(await ask(server, "local/m")).toMatchObject({
      fault: "transient",
      message: expect.stringContaining("before it was whole"),
    });
  }
});

test("Groq's usage is read, and OpenRouter's error after an output limit loses nothing", async ({ server }) => {
  server.script([raw({ ...chunk({ content: "4" }, "stop"), x_groq: { usage: usage.usage } })]);
  expect(await ask(server, "local/m")).toMatchObject({ tokens: { input_tokens: 9, output_tokens: 2 } });

  server.script([raw(chunk({ content: "On" }, "length"), { ...usage, error: { code: 400, message: "At the limit" } })]);
  expect(await ask(server, "openrouter/a/b")).toMatchObject({
    stop: "length",
    draft: "On",
    tokens: { input_tokens: 9 },
  });
});

test.for([
  [{ choices: [{ message: { content: "4" }, finish_reason: "stop" }] }, { stop: "end", draft: "4" }],
  [{ error: { code: 402, message: "No credit" } }, { fault: "quota" }],
])("a 200 whose whole body is %j is read", async ([body, expected], { server }) => {
  const json = { "content-type": "application/json" };
  const url = await listening((_, response) => response.writeHead(200, json).end(JSON.stringify(body)));

  expect(await ask(server, "local/m", { env: { OUTLAST_LOCAL_URL: url } })).toMatchObject(expected);
});
