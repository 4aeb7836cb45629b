import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { call, held, httpError, KEY, say } from "../support/model-server.js";
import { test } from "../support/pooled-stack.js";
import { checkChatSettings, checkMessagesSettings, checkResponsesSettings } from "../support/wires/settings.js";

const done = say("Done.");
const FIELDS = /^(max_(output_|completion_)?tokens|temperature|output_config|reasoning_effort)$/;

/** A request's settings, whatever its wire. */
function settingsOf({ body }) {
  const fields = Object.fromEntries(Object.entries(body).filter(([name]) => FIELDS.test(name)));
  return { ...fields, reasoning: body.reasoning?.effort, budget: body.thinking?.budget_tokens };
}

async function turn(stack, options, task = "Go") {
  const { runs } = stack.outlast;
  return runs.wait((await runs.start(task, options)).id);
}

test("each model is sent the settings in its own words, and by default its own ceiling", async ({ stack }) => {
  const all = { effort: "max", temperature: 0, maxOutputTokens: 900 };
  const cases = [
    [{ model: "sonnet" }, { max_tokens: 128_000 }],
    [{ model: "claude-haiku-4-5" }, { max_tokens: 64_000, budget: 8000 }],
    [
      { model: "claude-haiku-4-5", maxOutputTokens: 3000 },
      { max_tokens: 3000, budget: 1500 },
    ],
    [{ model: "claude-haiku-4-5", maxOutputTokens: 500 }, { max_tokens: 500 }],
    [
      { model: "claude-opus-4-5", effort: "max" },
      { max_tokens: 64_000, budget: 8000, output_config: { effort: "high" } },
    ],
    [
      { model: "opus", effort: "max", maxOutputTokens: 900 },
      { max_tokens: 900, output_config: { effort: "max" } },
    ],
    [{ model: "gpt" }, {}],
    [
      { model: "gpt", effort: "max", maxOutputTokens: 900 },
      { reasoning: "max", max_output_tokens: 900 },
    ],
    [{ model: "gpt-5.4", effort: "max" }, { reasoning: "xhigh" }],
    [{ model: "o3", effort: "max" }, { reasoning: "high" }],
    [{ model: "gpt-4.1", temperature: 0.5 }, { temperature: 0.5 }],
    [
      { model: "gemini", ...all },
      { reasoning_effort: "high", temperature: 0, max_tokens: 900 },
    ],
    [
      { model: "openrouter/acme/new", ...all },
      { reasoning: "xhigh", temperature: 0, max_tokens: 900 },
    ],
    [{ model: "openrouter/anthropic/claude-sonnet-5.6", effort: "max" }, { reasoning: "max" }],
    [
      { model: "bedrock/openai.gpt-oss-120b-1:0", ...all },
      { reasoning_effort: "high", temperature: 0, max_completion_tokens: 900 },
    ],
    [{ model: "local/m" }, {}],
  ];
  stack.model.script([done]);
  Object.assign(stack.env, { AWS_BEARER_TOKEN_BEDROCK: KEY, AWS_ENDPOINT_URL_BEDROCK_RUNTIME: stack.model.url });
  await Promise.all(cases.map(([options], index) => turn(stack, options, `Case ${index}.`)));
  const sent = cases.map((_, index) => stack.model.requests.find(({ last }) => last.startsWith(`Case ${index}.`)));

  expect(stack.model.refusals).toEqual([]);
  expect(sent.map(settingsOf)).toEqual(cases.map(([, fields]) => fields));
});

test("a reply's limit stays within the window, and a price step bounds only the prompt", async ({ stack }) => {
  stack.model.script([call("ls", {}, { usage: { input: 80_000 } }), done]);
  const limit = () => stack.model.requests.at(-1).body.max_tokens;

  await turn(stack, { model: "sonnet", context: 120_000 });
  expect(limit()).toBeGreaterThan(39_000);
  expect(limit()).toBeLessThan(40_000);
  expect((await turn(stack, { model: "haiku" })).context.window).toBe(100_000);
  expect(limit()).toBe(128_000);
  expect((await turn(stack, { model: "gpt" })).context.window).toBe(272_000);
  expect((await turn(stack, { model: "gpt", context: 900_000 })).context.window).toBe(900_000);
});

test("a setting that the named model refuses is refused at the start", async ({ stack }) => {
  stack.model.script([done]);
  const { exitCode, stderr } = await stack.cli("run", "Go", "--model", "sonnet", "--temperature", "0");
  const { runs, fleets } = stack.outlast;

  expect(exitCode).toBe(2);
  expect(stderr).toMatch(/--temperature: anthropic\/claude-sonnet-5-6 takes no temperature/);
  for (const [options, message] of [
    [{ model: "gpt", temperature: 1 }, "--temperature: openai/gpt-5.6-terra"],
    [{ model: "openrouter/anthropic/claude-opus-5.6", temperature: 1 }, "takes no temperature"],
    [{ model: "claude-haiku-4-5", effort: "low" }, "--effort: anthropic/claude-haiku-4-5 has no levels"],
    [{ model: "gpt-5.2-pro", effort: "low" }, "has no low effort"],
    [{ model: "gemini", maxOutputTokens: 70_000 }, "--max-output-tokens: gemini/gemini-3.5-flash writes at most 65536"],
    [{ model: "gemini", temperature: "" }, "--temperature: must be auto or a number from 0 to 2"],
    [{ model: "gemini", temperature: "2.5" }, "from 0 to 2"],
    [{ model: "gemini", maxOutputTokens: 5 }, "at least 16"],
    [{ model: "gemini", effort: "ultra" }, "--effort: must be one of low, medium, high, max"],
  ])
    await expect(runs.start("Go", options)).rejects.toThrow(message);
  await expect(fleets.start("Why?", { fleet: "sonnet,gpt", temperature: 1 })).rejects.toThrow("takes no temperature");
  expect(stack.model.requests).toEqual([]);
});

test("a conversation and its sub-agents keep the settings, which can change at any step", async ({ stack }) => {
  const first = held(call("delegate_search", { questions: ["Where?"] }));
  stack.model.script(({ last, position }) => (position === 0 && last.startsWith("Go") ? first : done));
  const { runs } = stack.outlast;
  const { id } = await runs.start("Go", { model: "gemini", effort: "low", temperature: 0.3 });
  await first.reached;
  await runs.configure(id, { effort: "high" });
  first.release();
  await runs.wait(id);
  const next = await turn(stack, { resume: id, temperature: "auto" }, "More");
  const high = { reasoning_effort: "high", temperature: 0.3 };

  expect(stack.model.requests.map(settingsOf)).toEqual([
    { ...high, reasoning_effort: "low" },
    high,
    high,
    { reasoning_effort: "high" },
  ]);
  expect(next).toMatchObject({ effort: "high", temperature: null, max_output_tokens: null, ignored_settings: [] });
});

test("a mixed sweep says and records who goes without a setting, and its judge has none", async ({ stack }) => {
  stack.model.script(({ tools }) => (tools.length > 0 ? call("final_answer", { answer: "4" }) : say("CORRECT")));
  stack.writeFile("q.csv", "question,answer\nTwo and two?,four legs\n");
  const flags = ["-s", "single", "-f", "gemini", "-f", "sonnet", "--judge", "local/judge", "--no-web", "--json"];
  const { stdout, stderr } = await stack.cli("sweep", "q.csv", ...flags, "--temperature", "0.7", "--effort", "low");
  const sent = Object.fromEntries(stack.model.requests.map((request) => [request.model, settingsOf(request)]));
  const { id } = JSON.parse(stdout);
  await stack.outlast.records.export(id, "out");

  expect(stderr).toContain("anthropic/claude-sonnet-5-6 takes no temperature, so it goes without --temperature 0.7.");
  expect(sent).toEqual({
    "gemini-3.5-flash": { reasoning_effort: "low", temperature: 0.7 },
    "claude-sonnet-5-6": { output_config: { effort: "low" }, max_tokens: 128_000 },
    judge: {},
  });
  expect(JSON.parse(stack.readFile("out/run.json"))).toMatchObject({
    effort: "low",
    temperature: 0.7,
    ignored_settings: [{ model: "anthropic/claude-sonnet-5-6", setting: "temperature" }],
  });
  await expect(stack.outlast.runs.resume(id, { effort: "high" })).rejects.toThrow("same settings");
});

test("a saved default, or a fallback, that cannot take a setting goes without it, and says so", async ({ fresh }) => {
  mkdirSync(fresh.home, { recursive: true });
  writeFileSync(join(fresh.home, "config.toml"), 'temperature = 0.2\neffort = "medium"\nmax_output_tokens = 2000\n');
  const spent = httpError(429, { code: "insufficient_quota" });
  fresh.model.script(({ wire }) => (wire === "chat" ? spent : done));
  const saved = await fresh.cli("run", "Go", "--model", "sonnet", "--json");
  const fallen = await fresh.cli("run", "Go", "--model", "gemini", "--fallback-model", "gpt", "--temperature", "1");

  expect(saved.stderr).toContain("goes without --temperature 0.2");
  expect(JSON.parse(saved.stdout)).toMatchObject({ answer: "Done.", ignored_settings: [{ setting: "temperature" }] });
  expect(fallen.stderr).toContain("openai/gpt-5.6-terra takes no temperature");
  const shown = await fresh.cli("show", JSON.parse(saved.stdout).id);
  expect(shown.stdout).toMatch(/Settings +effort medium, replies of up to 2000 tokens/);
  expect(fresh.model.requests.map(settingsOf)).toEqual([
    { max_tokens: 2000, output_config: { effort: "medium" } },
    { max_tokens: 2000, reasoning_effort: "medium", temperature: 1 },
    { max_output_tokens: 2000, reasoning: "medium" },
  ]);
});

test("the loopback model refuses the settings that the real APIs refuse", () => {
  for (const [check, body, cause] of [
    [checkMessagesSettings, { model: "claude-opus-5-6", max_tokens: 99, temperature: 1 }, "temperature"],
    [checkMessagesSettings, { model: "claude-haiku-4-5", max_tokens: 128_000 }, "cannot write"],
    [checkMessagesSettings, { model: "claude-haiku-4-5", max_tokens: 99, output_config: { effort: "low" } }, "effort"],
    [checkResponsesSettings, { model: "gpt-5.6-terra", temperature: 1 }, "temperature"],
    [checkResponsesSettings, { model: "gpt-5.4", reasoning: { effort: "max" } }, "effort"],
    [checkChatSettings, { model: "gemini-3.5-flash", reasoning_effort: "max" }, "effort"],
    [checkChatSettings, { model: "o3", max_tokens: 99 }, "max_tokens"],
  ])
    expect(() => check(body)).toThrow(cause);
});
