import { once } from "node:events";
import { expect, onTestFinished } from "vitest";
import { call, KEY, say } from "../support/model-server.js";
import { test } from "../support/pooled-stack.js";

const ANSWER = { answer: "42", confidence: 1, rationale: 'Said "so"\n三', sources: ["a, b"] };
const FLEET = { strategy: "vote", web: false, python: false };

async function register({ outlast }, name, backend) {
  const registration = await outlast.registerBackend(name, backend);
  onTestFinished(() => registration.close());
  return registration;
}

test("a registered backend takes seats with lent tools, ends at the finishing one, and is billed", async ({
  stack,
}) => {
  const endings = [];
  await register(stack, "mine", {
    access: ["lent"],
    async run({ model, tools, call, report }) {
      await report({ type: "usage", tokens: { input_tokens: 7, output_tokens: 1 }, cost_usd: 0.25 });
      const refused = await call("final_answer", {});
      await call("final_answer", ANSWER).catch(({ message }) =>
        endings.push([model, tools[0].name, refused.error, message]),
      );
    },
  });

  await register(stack, "reader", { access: ["read"], run: ({ prompt, access }) => `${access}: ${prompt}` });
  expect(await stack.outlast.ask("Hello.", { harness: "reader", approve: "off" })).toBe("read: Hello.");

  const { id } = await stack.outlast.fleets.start("Well?", { ...FLEET, fleet: "mine@client:big*2,mock@local:41" });

  expect(await stack.outlast.runs.wait(id)).toMatchObject({ outcome: { answer: "42" }, usage: { cost_usd: 0.5 } });
  expect((await stack.events(`${id}/r1-a0`, "reply")).at(-1).parts).toMatchObject([{ args: ANSWER }]);
  await expect.poll(() => endings).toEqual(Array(2).fill(["big", "final_answer", true, "The turn is over."]));
});

test("a backend that writes answers, fails, is stopped, and is not run again unasked when its script leaves", async ({
  stack,
}) => {
  const { runs } = stack.outlast;
  const signals = [];
  const backend = {
    access: ["write"],
    async run({ prompt }, { cwd, signal }) {
      if (prompt === "Fail.") throw new Error("A planted failure");
      if (prompt === "Wait.") await (signals.push(signal) && once(signal, "abort"));
      return `Worked in ${cwd}.`;
    },
  };
  const registration = await register(stack, "mine", backend);
  const start = async (task) => (await runs.start(task, { harness: "mine", approve: "auto" })).id;
  const [done, failing, stopped] = [await start("Go."), await start("Fail."), await start("Wait.")];

  expect(await runs.wait(done)).toMatchObject({ status: "completed", answer: `Worked in ${stack.dir}.` });
  expect(await runs.wait(failing)).toMatchObject({ status: "failed", cause: "mine failed: A planted failure" });
  await expect.poll(() => signals.length).toBe(1);
  await runs.stop(stopped);
  await expect.poll(() => signals[0].aborted).toBe(true);

  const left = await start("Wait.");
  await expect.poll(() => signals.length).toBe(2);
  await registration.close();
  expect(await runs.wait(left)).toMatchObject({ status: "paused", cause: expect.stringContaining("cut off") });
  await runs.resume(left);
  await expect
    .poll(async () => (await stack.events(left, "notice")).at(-1).text)
    .toContain("Waiting for the backend mine");
  await register(stack, "mine", { ...backend, run: ({ prompt }) => `Back for: ${prompt}` });
  expect(await runs.wait(left)).toMatchObject({ status: "completed", answer: "Back for: Wait." });
});

test("what is missing or cannot be honoured is refused before anything runs", async ({ stack }) => {
  stack.model.script([]);
  Object.assign(stack.env, { OUTLAST_HERMES_PYTHON: "/no/python", AWS_REGION: "evil.example/", AWS_PROFILE: "work" });
  const { outlast } = stack;
  const fleet = (member) => outlast.fleets.start("Well?", { ...FLEET, fleet: `${member}*2` });
  const before = (await outlast.runs.list()).length;

  await expect(fleet("adk@direct:gemini")).rejects.toThrow(
    `npm install --prefix "${stack.home}/data/packages" @google/adk@`,
  );
  await expect(fleet("hermes@local:m")).rejects.toThrow("`/no/python -m pip install hermes-agent==");
  stack.env.OUTLAST_HERMES_PYTHON = ".venv/bin/python";
  await expect(fleet("hermes@local:m")).rejects.toThrow("OUTLAST_HERMES_PYTHON=/the/absolute/path");
  await expect(fleet("openai@azure:gpt")).rejects.toThrow("Use openai@direct or openai@openrouter or");
  await expect(fleet("openai@direct:harness/codex")).rejects.toThrow("an agent and not a model");
  await expect(fleet("nobody@client:m")).rejects.toThrow('No harness is named "nobody"');
  await expect(fleet("anthropic@bedrock:m")).rejects.toThrow("Set AWS_REGION");
  stack.env.AWS_REGION = "us-east-1";
  await expect(fleet("anthropic@bedrock:m")).rejects.toThrow(/npm install .* @aws\/bedrock-token-generator@/);
  delete stack.env.AWS_PROFILE;
  await expect(fleet("anthropic@bedrock:m")).rejects.toThrow("Set AWS_BEARER_TOKEN_BEDROCK, AWS_PROFILE");
  await expect(outlast.runs.start("Go.", { harness: "openai" })).rejects.toThrow("can only take a seat in a fleet");
  await expect(outlast.registerBackend("codex", { access: ["lent"], run() {} })).rejects.toThrow("already named");
  await expect(outlast.registerBackend("mine", { access: ["lent"] })).rejects.toThrow("run: must be a function");
  expect(await outlast.runs.list()).toHaveLength(before);
});

test("Bedrock is asked in each maker's format, with its key, and has list prices", async ({ stack }) => {
  stack.model.script([call("final_answer", ANSWER), say("Never asked for.")]);
  Object.assign(stack.env, { AWS_ENDPOINT_URL_BEDROCK_RUNTIME: stack.model.url, AWS_BEARER_TOKEN_BEDROCK: KEY });
  const claude = "us.anthropic.claude-haiku-4-5-20251001-v1:0";
  const fleet = `anthropic@bedrock:${claude},bedrock/openai.gpt-oss-120b-1:0`;

  const { id } = await stack.outlast.fleets.start("Well?", { ...FLEET, fleet, maxCost: 1 });

  const { outcome, usage } = await stack.outlast.runs.wait(id);
  expect([outcome.answer, usage.cost_usd > 0, stack.model.refusals]).toEqual(["42", true, []]);
  const asked = Object.fromEntries(stack.model.requests.map(({ wire, body }) => [wire, body]));
  expect(asked).toMatchObject({
    messages: { model: claude, thinking: { type: "enabled" } },
    chat: { model: "openai.gpt-oss-120b-1:0" },
  });
});
