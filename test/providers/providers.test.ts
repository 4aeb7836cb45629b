import { LLMock } from "@copilotkit/aimock";
import { describe } from "vitest";
import { attempts, call, held, KEY, MODELS, raw, say, together } from "../support/model-server.js";
import { allowOverlap, expect, onTestFinished } from "../support/overlap.js";
import { test } from "../support/pooled-stack.js";

allowOverlap();

const done = say("Done.");
const view = (path, more?) => call("view_file", { path }, more);
const results = (request) => request.messages.filter(({ role }) => role === "tool");

async function turn(stack, model, replies, options = {}) {
  stack.model.script(replies);
  const { id } = await stack.outlast.runs.start("Go", { model, approve: "auto", ...options });
  const run = await stack.outlast.runs.wait(id);
  expect(stack.model.refusals).toEqual([]);
  return { run, last: stack.model.requests.at(-1) };
}

describe.concurrent.for(Object.entries(MODELS))("%s", ([wire, model]) => {
  test("results follow their calls in order, also where ids are reused or missing", async ({ stack }) => {
    for (const name of "abcd") stack.writeFile(name, `in ${name}`);
    const read = (path, id) => ({ name: "view_file", args: { path }, id });
    const { run, last } = await turn(stack, model, [
      { calls: [read("a", "same"), read("b", "same")], stop: "end" },
      { calls: [read("c", "same"), read("d", "")] },
      done,
    ]);

    expect(run).toMatchObject({ status: "completed", answer: "Done.", tool_calls: 4 });
    expect(results(last).map(({ text }) => /in (\w)/.exec(text)?.[1])).toEqual([..."abcd"]);
    expect(last).toMatchObject({ wire, system: expect.stringContaining(stack.dir) });
    expect(last.tools).toContain("run_shell");
  });

  test("a call that is cut off, or is not JSON, neither runs nor goes back as it came", async ({ stack }) => {
    const { run, last } = await turn(stack, model, [
      together(
        call("create_file", { path: "whole", text: "x" }),
        call("create_file", '{"path":"a","text":"hal"}', { stop: "length" }),
      ),
      call("create_file", '{"path":"a","text":"x'),
      call("ls"),
      done,
    ]);

    expect(run.answer).toBe("Done.");
    expect(results(last).slice(1, 3)).toMatchObject(
      [/Make it smaller/, /not a JSON object/].map((text) => ({ text: expect.stringMatching(text) })),
    );
    expect(stack.readFile("whole")).toBe("x");
    expect(() => stack.readFile("a")).toThrow("ENOENT");
  });

  test("a stream that closes, resets, fails or never begins is asked for again", async ({ stack }) => {
    stack.env.OUTLAST_STALL_SECONDS = "2";
    const broken = (breaks, whole) => attempts({ ...together(say("Half"), view("wrong")), breaks }, whole);
    const { run } = await turn(stack, model, [
      broken("close", view("1")),
      broken("reset", view("2")),
      broken("error", view("3")),
      attempts(held(done), done),
    ]);

    expect(run).toMatchObject({ answer: "Done.", steps: 4, tool_calls: 3 });
    expect(JSON.stringify(await stack.events(run.id))).not.toMatch(/Half|wrong/);
    expect((await stack.events(run.id, "retrying")).map(({ cause }) => cause)).toEqual(
      [/before it was whole/, /failed/, /Overloaded/, /sent nothing for 2s/].map((cause) =>
        expect.stringMatching(cause),
      ),
    );
  });

  test("an answer cut off at the output limit is continued, and a refusal runs nothing", async ({ stack }) => {
    const continued = await turn(stack, model, [say("One, t", { stop: "length", thinking: "Count." }), say("wo.")]);
    const refused = await turn(stack, model, [call("ls", {}, { stop: "refusal" })]);

    expect(continued.run.answer).toBe("One, two.");
    expect(refused.run).toMatchObject({
      status: "failed",
      cause: expect.stringMatching(/^The model declined to answer/),
      tool_calls: 0,
    });
  });

  test("every string sent is well formed, after clipping and after a model's half emoji", async ({ stack }) => {
    const print = (lead) => `"${process.execPath}" -p '"${lead}" + "😀".repeat(19000)'`;
    const { run, last } = await turn(
      stack,
      model,
      [
        together(call("run_shell", { command: print("") }), call("run_shell", { command: print("x") })),
        call("grep", { pattern: "\ud83d", "\ude00": "\\ud83d" }, { text: "Half \ud83d" }),
        done,
      ],
      { sandbox: "process" },
    );

    expect(run.answer).toBe("Done.");
    expect(results(last)[0].text).toMatch(/😀.*Cut.*😀/s);
    expect(last.messages.at(-2).calls[0].args).toEqual({ pattern: "\ufffd", "\ufffd": "\\ud83d" });
  });

  test("a stop between a call and its result leaves one result for each call", async ({ stack }) => {
    const write = (path) => call("create_file", { path, text: "x" }, { thinking: "Write both." });
    const { run } = await turn(stack, model, [together(write("a"), write("b")), done], { approve: "ask" });
    await stack.outlast.runs.stop(run.id);
    await stack.outlast.runs.resume(run.id);

    expect(await stack.outlast.runs.wait(run.id)).toMatchObject({ answer: "Done." });
    expect(results(stack.model.requests.at(-1))).toHaveLength(2);
  });

  test("cached and reasoning tokens are parts of the totals, and each is priced once", async ({ stack }) => {
    const usage = { input: 10_000, cached: 6000, written: 1000, output: 500, reasoning: 300 };
    const { run } = await turn(stack, wire === "chat" ? "gemini" : model, [
      call("ls", {}, { usage }),
      say("Done.", { usage }),
    ]);
    const [{ price }] = await stack.outlast.catalog.models([run.model]);
    const written = price.cache_write_per_mtok ?? price.input_per_mtok;
    const each =
      3000 * price.input_per_mtok + 6000 * price.cached_per_mtok + 1000 * written + 500 * price.output_per_mtok;

    expect(run.usage).toEqual({
      input_tokens: 20_000,
      cached_tokens: 12_000,
      cache_write_tokens: 2000,
      output_tokens: 1000,
      reasoning_tokens: 600,
      cost_usd: expect.closeTo((2 * each) / 1e6, 8),
    });
  });

  test("a turn with a tool call passes against aimock", async ({ stack }) => {
    const mock = new LLMock({ port: 0, host: "127.0.0.1" });
    mock.on({ hasToolResult: true }, { content: "Wrote it 😀." });
    mock.onMessage("Go", { toolCalls: [{ name: "create_file", arguments: { path: "a", text: 'say "hi"\n' } }] });
    const url = await mock.start();
    onTestFinished(() => mock.stop());
    const addresses = { ANTHROPIC_BASE_URL: url, OPENAI_BASE_URL: `${url}/v1`, OUTLAST_LOCAL_URL: `${url}/v1` };
    const env = { ...addresses, ANTHROPIC_API_KEY: KEY, OPENAI_API_KEY: KEY };
    const { stdout } = await stack.cli("run", "Go", "--model", model, "--approve", "auto", { env });

    expect(stdout).toBe("Wrote it 😀.");
    expect(stack.readFile("a")).toBe('say "hi"\n');
  });
});

test("thinking goes back exact, also from a new worker and after AGENTS.md has changed", async ({ stack }) => {
  const gates = Object.fromEntries(Object.keys(MODELS).map((wire) => [wire, held(call("ls"))]));
  const thoughts = ['  First, "look" 😀\n', "Then\tagain. "];
  stack.model.script([
    view("a", { thinking: thoughts[0], text: "Looking." }),
    view("b", { thinking: thoughts[1] }),
    ({ wire }) => gates[wire],
    done,
  ]);
  const runs = await Promise.all(Object.values(MODELS).map((model) => stack.outlast.runs.start("Go", { model })));
  await Promise.all(Object.values(gates).map(({ reached }) => reached));
  stack.writeFile("AGENTS.md", "A rule that came later.");
  await stack.kill("worker");
  for (const { release } of Object.values(gates)) release();

  for (const { id } of runs) expect(await stack.outlast.runs.wait(id)).toMatchObject({ answer: "Done." });
  const closing = stack.model.requests.filter(({ position }) => position === 3);
  expect(closing.map(({ messages }) => messages.flatMap(({ thinking = [] }) => thinking))).toEqual(
    runs.map(() => thoughts),
  );
  expect(closing.find(({ wire }) => wire === "responses").body.input).toContainEqual(
    expect.objectContaining({ type: "message", phase: "commentary" }),
  );
});

test.for(["sonnet", "claude-haiku-4-5"])(
  "%s is asked to think and to cache, and its prefix never changes",
  async (model, { stack }) => {
    const { run } = await turn(stack, model, [call("ls"), say("Wait", { stop: "pause" }), done]);
    const [first, second, third] = stack.model.requests.map(({ body }) => body);
    const mark = { cache_control: { type: "ephemeral" } };

    expect(run.answer).toBe("Done.");
    expect(first).toMatchObject({
      ...mark,
      system: [mark],
      thinking: { type: model === "sonnet" ? "adaptive" : "enabled" },
    });
    expect({ ...second, messages: second.messages.slice(0, 1) }).toEqual(first);
    expect(third.messages).toEqual([
      ...second.messages,
      { role: "assistant", content: [{ type: "text", text: "Wait" }] },
    ]);
  },
);

describe("compatible servers", () => {
  const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });
  const streamed = (...pieces) => raw(...pieces.map((piece) => chunk({ tool_calls: [piece] })), chunk({}, "stop"));
  const piece = (fields, json, name = "view_file") => ({ ...fields, function: { name, arguments: json } });
  const [A, B] = ['{"path":"a"}', '{"path":"b"}'];

  test.for([
    ["one index and two ids", [piece({ index: 0, id: "x" }, A), piece({ index: 0, id: "y" }, B)]],
    ["one index and one id", [piece({ index: 0, id: "x" }, A), piece({ index: 0, id: "x" }, B)]],
    ["no index", [piece({ id: "x" }, A), piece({ id: "y" }, '{"path"'), piece({}, ':"b"}', null)]],
    ["no index and no id", [piece({}, A), piece({}, B)]],
    ["arguments as an object", [piece({ index: 0 }, { path: "a" }), piece({ index: 1 }, { path: "b" })]],
    [
      "interleaved pieces that open with null",
      [0, 1].map((index) => piece({ index }, null)).concat(piece({ index: 1 }, B, null), piece({ index: 0 }, A, null)),
    ],
    ["the name in every piece", ["", A, ""].map((json) => piece({ index: 0 }, json)).concat(piece({ index: 1 }, B))],
    [
      "a new id in every piece",
      [
        piece({ index: 0, id: "x" }, '{"path"'),
        piece({ index: 0, id: "y" }, ':"a"}', null),
        piece({ index: 1, id: "z" }, B),
      ],
    ],
  ])("two calls with %s are two calls", async ([, pieces], { stack }) => {
    const { last } = await turn(stack, "local/m", [streamed(...pieces), done]);

    expect(last.messages[1].calls.map(({ args }) => args)).toEqual([{ path: "a" }, { path: "b" }]);
  });

  test("an unknown field of a call goes back unchanged", async ({ stack }) => {
    const extra_content = { google: { thought_signature: "c2ln" } };
    const pieces = [piece({ index: 0, id: "x", extra_content }, ""), piece({ index: 0, extra_content: null }, A, null)];
    const { last } = await turn(stack, "gemini", [streamed(...pieces), done]);

    expect(last.body.messages[2].tool_calls[0].extra_content).toEqual(extra_content);
  });

  test("OpenRouter is asked to cache for Claude, and its own charge is the cost", async ({ stack }) => {
    const charged = [say("Done.", { usage: { cost: 0.0123 } })];
    const routed = await turn(stack, "openrouter/anthropic/claude-sonnet-5", charged);
    const other = await turn(stack, "ollama/m", charged);

    expect(routed).toMatchObject({ run: { usage: { cost_usd: 0.0123 } }, last: { body: { cache_control: {} } } });
    expect(other.run.usage.cost_usd).toBeNull();
    expect(other.last.headers.authorization).not.toContain(KEY);
  });

  test("usage that is missing is not free, and usage that does not add up loses no reply", async ({ stack }) => {
    const silent = await turn(stack, "gemini", [raw(chunk({ content: "Done." }, "stop"))]);
    const odd = await turn(stack, "gemini", [say("Done.", { usage: { input: 100, cached: 90, written: 90 } })]);

    expect(silent.run).toMatchObject({ answer: "Done.", usage: { cost_usd: null } });
    expect(odd.run).toMatchObject({ answer: "Done.", usage: { cached_tokens: 90, cache_write_tokens: 10 } });
  });
});

test("a small window gets a result of its own size", async ({ stack }) => {
  stack.writeFile("big", "ten tokens or so on each of a thousand lines\n".repeat(1000));
  const small = await turn(stack, "local/m", [view("big"), done], { context: 8192 });
  const usual = await turn(stack, "local/m", [view("big"), done]);

  expect(small.last.last).toContain("ten tokens");
  expect(small.last.last.length).toBeLessThanOrEqual(2048);
  expect(usual.last.last.length).toBeGreaterThan(2048);
});
