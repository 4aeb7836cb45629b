import { expect } from "vitest";
import { call, httpError, KEY, ModelServer, say } from "../support/model-server.js";
import { test } from "../support/pooled-stack.js";

const working = [call("ls", { path: "." }, { thinking: "Hm." }), say("OK")];
const liveChecks = (stdout) => JSON.parse(stdout).checks.filter(({ name }) => name.startsWith("live"));

test("doctor --live has each provider call a tool and read its result, with a run's own tools", async ({ stack }) => {
  stack.model.script(working);
  stack.model.listing.data = [{ id: "nomic-embed-text" }, { id: "qwen3" }];
  const { stdout, exitCode } = await stack.cli("doctor", "--live", { env: { OUTLAST_MODEL: "opus" } });
  const { requests, refusals } = stack.model;
  const second = requests.filter(({ position }) => position === 1);

  expect({ exitCode, refusals }).toEqual({ exitCode: 0, refusals: [] });
  expect(second.map(({ model }) => model).sort()).toEqual([
    "anthropic/claude-sonnet-5.6",
    "claude-opus-5-6",
    "gemini-3.5-flash",
    "gpt-5.6-terra",
    "qwen3",
    "qwen3",
  ]);
  for (const { messages } of second) expect(messages.map(({ role }) => role)).toEqual(["user", "assistant", "tool"]);
  expect(stdout).toMatch(/^ok +live anthropic +anthropic\/claude-opus-5-6 called a tool .* for \$0\.0016$/m);
  expect(stdout).toMatch(/^The requests cost \$0\.00\d\d, besides the models with no known price\.$/m);

  const tried = requests.find(({ wire }) => wire === "messages");
  const { runs } = stack.outlast;
  await runs.wait((await runs.start("Go", { model: "opus" })).id);
  expect(requests.at(-1).body.tools).toEqual(tried.body.tools);
});

test("doctor --live says what failed for each model and how to fix it, and never prints a key", async ({ stack }) => {
  const scripts = {
    unknown: httpError(404, { message: "The model does not exist" }),
    broke: httpError(429, { message: "You exceeded your quota", code: "insufficient_quota" }),
    chatty: say(`I would run ls. ${KEY}`),
    forgetful: [working[0], httpError(400, { message: "Unexpected role tool" })],
    good: working,
  };
  stack.model.script(({ model }) => scripts[model] ?? say("Let me", { breaks: "stall" }));
  const gone = await ModelServer.start();
  await gone.close();
  const env = { ANTHROPIC_API_KEY: "sk-ant-wrong-8d1f4b7c2e6a9035", OUTLAST_LOCAL_URL: `${gone.url}/v1` };
  const models = [...Object.keys(scripts).map((id) => `openai/${id}`), "sonnet", "local/m"];
  const flags = models.flatMap((model) => ["--model", model]);
  const { stdout, stderr, exitCode } = await stack.cli("doctor", "--live", "--json", ...flags, {
    env,
  });
  const said = liveChecks(stdout).map(({ status, detail, mend }) => `${status}: ${detail} | ${mend}`);

  expect(exitCode).toBe(1);
  expect(said).toEqual(
    [
      /^problem: openai\/unknown was not found .* \| Check the model's name/,
      /^problem: The quota for openai\/broke is spent .* \| Add credit/,
      /^problem: openai\/chatty answered, but made no tool call: "I would run ls.* \| Choose a model that takes tools/,
      /^problem: After the tool's result: openai\/forgetful refused .*Unexpected role tool/,
      /^ok: openai\/good called a tool/,
      /^problem: anthropic\/claude-sonnet-5-6 refused the key .* \| Check ANTHROPIC_API_KEY/,
      /^problem: Cannot reach http:\/\/127\.0\.0\.1:\d+ for local\/m .* \| .*OUTLAST_LOCAL_URL/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  for (const key of [KEY, env.ANTHROPIC_API_KEY]) expect(stdout + stderr).not.toContain(key);

  const stuck = await stack.cli("doctor", "--live", "--model", "openai/stuck", "--timeout", "0.5s");
  expect(stuck.stdout).toMatch(/^problem +live openai +openai\/stuck did not finish within .*\n.*--timeout/m);
});

test("doctor asks no model without --live, and with it says when there is no key", async ({ stack }) => {
  const keyless = await stack.cli("doctor", "--live", "--json", { env: { OLLAMA_BASE_URL: "" } });
  stack.model.script(working);
  const { stdout } = await stack.cli("doctor");

  expect(keyless.exitCode).toBe(1);
  expect(liveChecks(keyless.stdout)).toMatchObject([
    {
      status: "problem",
      detail: expect.stringContaining("No provider has a key"),
      mend: expect.stringContaining("ANTHROPIC_API_KEY"),
    },
  ]);
  expect(stdout).toContain("--live tries it");
  expect(stack.model.requests).toEqual([]);
});
