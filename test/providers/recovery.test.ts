// What a run does about each class of failure. The other files here have the many ways in which providers word them.
import { execFileSync } from "node:child_process";
import { createServer } from "node:https";
import { expect } from "vitest";
import { listening } from "../support/direct-model.js";
import { attempts, call, httpError, say } from "../support/model-server.js";
import { test } from "../support/pooled-stack.js";

const done = say("Done.");

async function turn(stack, model, replies, options = {}) {
  stack.model.script(replies);
  const { id } = await stack.outlast.runs.start("Go", { model, approve: "auto", ...options });
  const run = await stack.outlast.runs.wait(id);
  expect(stack.model.refusals).toEqual([]);
  return run;
}

test("a bad call and a reply of only thinking are asked for again, and thinking goes to its own model alone", async ({
  stack,
}) => {
  const badCall = httpError(400, { code: "tool_use_failed" });
  const run = await turn(
    stack,
    "local/kimi-k2.5",
    [
      attempts(badCall, say("<think>Hm.</think>"), call("ls", {}, { thinking: "Look first." })),
      attempts(httpError(402), say("<think>maybe 5</think>4")),
    ],
    { fallbackModel: "gemini" },
  );
  const [own, other] = stack.model.requests.slice(-2).map(({ body }) => JSON.stringify(body.messages));

  expect(run).toMatchObject({ status: "completed", answer: "4" });
  expect(own).toContain('"reasoning_content":"Look first."');
  expect(other).not.toContain("Look first.");
  expect(other).toContain("skip_thought_signature_validator");
});

test("a request that is too large for a minute's allowance is compacted, and a spend limit pauses", async ({
  stack,
}) => {
  const tooLarge = httpError(429, { message: "Request too large for m on tokens per min (TPM): Limit 30000" });
  const limit = httpError(400, { message: "You have reached your monthly spend limit." });
  const long = call("ls", {}, { text: "Many words. ".repeat(6000) });
  const run = await turn(stack, "sonnet", attempts(long, long, tooLarge, say("A summary."), limit));

  expect(await stack.events(run.id, "compacted")).toHaveLength(1);
  expect(await stack.events(run.id, "retrying")).toEqual([]);
  expect(run).toMatchObject({ status: "paused", cause: expect.stringMatching(/spend limit.*raise the limit/) });
});

test.for([
  ["sonnet", httpError(400, { message: "Invalid signature in thinking block" })],
  [
    "openrouter/anthropic/claude-sonnet-5.6",
    httpError(400, { message: "Provider returned error", metadata: { raw: "Invalid signature" } }),
  ],
])("thinking whose signature %s refuses is left out from then on", async ([model, refusal], { stack }) => {
  const look = (thinking) => call("ls", {}, { thinking });
  const run = await turn(stack, model, [look("Old."), attempts(refusal, look("New.")), done]);

  expect(run.answer).toBe("Done.");
  expect(stack.model.requests.map(({ messages }) => messages.flatMap(({ thinking = [] }) => thinking))).toEqual([
    [],
    ["Old."],
    [],
    ["New."],
  ]);
});

test("a refusal gives its category, and goes to the fallback if there is one", async ({ stack }) => {
  const refusal = say("", { stop: "refusal", category: "cyber" });
  const replies = ({ model }) => (model.includes("sonnet") ? refusal : done);
  const alone = await turn(stack, "sonnet", replies);
  const backed = await turn(stack, "sonnet", replies, { fallbackModel: "haiku" });
  const both = await turn(stack, "sonnet", [refusal], { fallbackModel: "haiku" });

  expect([alone, both]).toMatchObject(
    Array(2).fill({ status: "failed", cause: "The model declined to answer (cyber)." }),
  );
  expect(backed).toMatchObject({ answer: "Done.", usage: { input_tokens: 200 } });
  expect(await stack.events(backed.id, "configured")).toMatchObject([{ cause: expect.stringContaining("(cyber)") }]);
});

test("replies that break off use up the cost cap", async ({ stack }) => {
  const run = await turn(stack, "sonnet", [say("Half", { breaks: "close", usage: { input: 100_000 } })], {
    maxCost: 0.01,
  });

  expect(run.status).toBe("limit");
  expect(run.usage.cost_usd).toBeGreaterThan(0.01);
  expect(stack.model.requests).toHaveLength(1);
});

test("the caller's NODE_EXTRA_CA_CERTS is used by a service that is already up, for that caller alone", async ({
  stack,
}) => {
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem -subj /CN=test";
  execFileSync("openssl", [...request.split(" "), "-addext", "subjectAltName=IP:127.0.0.1"], {
    cwd: stack.dir,
    stdio: "ignore",
  });
  const tls = { key: stack.readFile("key.pem"), cert: stack.readFile("ca.pem") };
  const url = await listening(
    (...exchange) => stack.model.serve(...exchange),
    (handler) => createServer(tls, handler),
  );
  await turn(stack, "sonnet", [done]);
  const run = (env) => stack.cli("run", "Go", "--model", "sonnet", { env: { ANTHROPIC_BASE_URL: url, ...env } });

  expect((await run({ NODE_EXTRA_CA_CERTS: "ca.pem" })).stdout).toBe("Done.");
  expect((await run({ NODE_EXTRA_CA_CERTS: "" })).stderr).toMatch(/SELF_SIGNED.*set NODE_EXTRA_CA_CERTS/);
});

test("Gemini reaches a tool on demand with its arguments in a string", async ({ stack }) => {
  const run = await turn(stack, "gemini", [call("call_tool", { name: "ls", args: '{"path":"nowhere"}' }), done]);

  expect(run.answer).toBe("Done.");
  expect(stack.model.requests.at(-1).last).toContain("nowhere");
  expect((await stack.events(run.id, "reply"))[0].parts).toMatchObject([{ name: "ls", args: { path: "nowhere" } }]);
});
