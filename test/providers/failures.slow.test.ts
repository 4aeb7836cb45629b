import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe } from "vitest";
import { attempts, call, httpError, KEY, MODELS, say } from "../support/model-server.js";
import { allowOverlap, expect, onTestFinished } from "../support/overlap.js";
import { test } from "../support/stack.js";

allowOverlap();

const done = say("Done.");
const VARIABLES = {
  messages: ["ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"],
  responses: ["OPENAI_API_KEY", "OPENAI_BASE_URL"],
  chat: ["OUTLAST_LOCAL_KEY", "OUTLAST_LOCAL_URL"],
};
const SPENT = {
  messages: httpError(429, { details: { error_code: "enforced_spend_limit_reached" } }),
  responses: httpError(429, { type: "insufficient_quota", code: "project_spend_limit_exceeded" }),
  chat: httpError(402, { code: 402 }),
};

async function turn(stack, model, options = {}) {
  const { id } = await stack.outlast.runs.start("Go", { model, approve: "auto", ...options });
  return stack.outlast.runs.wait(id);
}

async function listening(handler) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { server, url: `http://127.0.0.1:${server.address().port}` };
}

describe.concurrent.for(Object.entries(MODELS))("%s", ([wire, model]) => {
  const [keyVariable, urlVariable] = VARIABLES[wire];

  test("a 429 waits as long as it asks; spent quota pauses at once, and resume goes on", async ({ stack }) => {
    stack.model.script([attempts(httpError(429, {}, { "retry-after": "1" }), SPENT[wire], done)]);
    const run = await turn(stack, model);
    const [first, second, ...more] = stack.model.requests;

    expect(await stack.events(run.id, "retrying")).toMatchObject([{ delay_ms: 1000 }]);
    expect(second.at - first.at).toBeGreaterThanOrEqual(1000);
    expect(more).toEqual([]);
    expect(run).toMatchObject({ status: "paused", cause: expect.stringMatching(/quota.*Add credit.*outlast resume/) });
    await stack.outlast.runs.resume(run.id);
    expect(await stack.outlast.runs.wait(run.id)).toMatchObject({ answer: "Done." });
  });

  test("a wrong key fails at once, naming its variable, and resume takes the right one", async ({ stack }) => {
    stack.model.script([done]);
    stack.env[keyVariable] = "sk-revoked-0123456789";
    const run = await turn(stack, model);

    expect(run).toMatchObject({ status: "failed", cause: expect.stringContaining(`Check ${keyVariable}.`) });
    expect(run.cause).not.toContain("sk-revoked");
    expect(stack.model.refusals).toHaveLength(1);
    stack.env[keyVariable] = KEY;
    await stack.outlast.runs.resume(run.id);
    expect(await stack.outlast.runs.wait(run.id)).toMatchObject({ answer: "Done." });
  });

  test("a model that the provider lacks, or a prompt that is too long, is not asked for again", async ({ stack }) => {
    const tooLong = { message: "prompt is too long: 9000 tokens > 8192 maximum" };
    stack.model.script([attempts(httpError(404, { message: "No such model" }), httpError(400, tooLong))]);

    expect((await turn(stack, model)).cause).toMatch(/was not found \(No such model\)\. Check the model's name/);
    expect(stack.model.requests).toHaveLength(1);
    expect((await turn(stack, model)).cause).toMatch(/does not fit/);
  });

  test("an address with no server, one that hangs up or a web page fails after one retry at most", async ({
    stack,
  }) => {
    stack.model.script([]);
    const rude = await listening((request) => request.socket.destroy());
    const page = await listening((_, response) => response.writeHead(200, { "content-type": "text/html" }).end("<p>"));
    const closed = await listening();
    closed.server.close();

    const failures = [
      [closed, "ECONNREFUSED"],
      [rude, "Cannot reach"],
      [page, "web page"],
    ];
    const started = [];
    for (const [{ url }] of failures) {
      stack.env[urlVariable] = url;
      started.push(await stack.outlast.runs.start("Go", { model }));
    }
    for (const [index, [, cause]] of failures.entries()) {
      const run = await stack.outlast.runs.wait(started[index].id);
      expect(run).toMatchObject({ status: "failed", cause: expect.stringMatching(`${cause}.*${urlVariable}`) });
      expect((await stack.events(run.id, "retrying")).length).toBeLessThanOrEqual(1);
    }
  });
});

test.concurrent.for([
  [["--model", "gpt"], {}, 1, /needs a key\. Set OPENAI_API_KEY/],
  [[], {}, 1, /no key is set.*ANTHROPIC_API_KEY/],
  [["--model", "sonet"], {}, 2, /Unknown model "sonet".*outlast models/],
  [["--model", "local/m"], {}, 1, /needs an address\. Set OUTLAST_LOCAL_URL/],
  [["--model", "gpt"], { OPENAI_API_KEY: "“sk-abc”" }, 1, /OPENAI_API_KEY holds.*Copy the key again/],
  [["--model", "ollama/m", "--max-cost", "1"], {}, 2, /needs a price.*prices\.toml/],
])("run %j with %j is refused in one line, and starts nothing", async ([flags, env, code, line], { stack }) => {
  const { stdout, stderr, exitCode } = await stack.cli("run", "Go", ...flags, { env });

  expect({ stdout, exitCode, lines: stderr.split("\n") }).toEqual({
    stdout: "",
    exitCode: code,
    lines: [expect.stringMatching(line)],
  });
  expect(await stack.outlast.runs.list({ here: true })).toEqual([]);
});

test.concurrent.for([
  ["Gemini's list", [{ error: { code: 400, message: "API key not valid" } }], /API key not valid.*GEMINI_API_KEY/],
  ["vLLM's flat", { object: "error", message: "This model's maximum context length is 4096 tokens" }, /does not fit/],
  ["FastAPI's", { detail: "No model is loaded" }, /No model is loaded/],
])("the words of %s error reach the user", async ([, body, cause], { stack }) => {
  stack.model.script([]);
  const json = { "content-type": "application/json" };
  const { url } = await listening((_, response) => response.writeHead(400, json).end(JSON.stringify(body)));
  stack.env.GEMINI_BASE_URL = url;

  expect((await turn(stack, "gemini")).cause).toMatch(cause);
});

test.concurrent("a provider that has answered is asked until it is back, and one that never has, 9 times", async ({
  stack,
}) => {
  const overloaded = httpError(529, { message: "Overloaded" }, { "retry-after-ms": "1" });
  const append = call("run_shell", { command: "echo x >> log" });
  const recovering = attempts(...Array(12).fill(overloaded), done);
  stack.model.script(({ model }) => (model.includes("sonnet") ? [append, recovering] : overloaded));
  const [begun, unbegun] = await Promise.all([turn(stack, "sonnet"), turn(stack, "opus")]);

  expect(unbegun).toMatchObject({ status: "failed", cause: expect.stringContaining("Overloaded") });
  expect(await stack.events(unbegun.id, "retrying")).toHaveLength(8);
  expect(begun).toMatchObject({ status: "completed", answer: "Done." });
  const delays = (await stack.events(begun.id, "retrying")).map(({ delay_ms }) => delay_ms);
  expect(delays).toEqual([...Array(9).fill(1), 100, 200, 300]);
  expect(stack.readFile("log")).toBe("x\n");
});

test.concurrent("a dead endpoint is one line at the start, and is waited for once it has answered", async ({
  stack,
}) => {
  const { server, url } = await listening();
  server.close();
  const dead = await stack.cli("run", "Go", "--model", "local/m", { env: { OUTLAST_LOCAL_URL: url } });
  expect(dead.exitCode).toBe(1);
  expect(dead.stderr.split("\n")).toEqual([expect.stringMatching(/Cannot reach.*OUTLAST_LOCAL_URL/)]);

  stack.model.script([call("ls"), done]);
  const { id } = await turn(stack, "local/m", { maxSteps: 1 });
  const comeBack = await stack.model.goAway();
  await stack.outlast.runs.resume(id, { maxSteps: "auto" });
  await expect.poll(async () => (await stack.events(id, "retrying")).length).toBeGreaterThan(1);
  await comeBack();
  expect(await stack.outlast.runs.wait(id)).toMatchObject({ answer: "Done." });
});

test.concurrent("a stall limit longer than a timer can be does not end every call at once", async ({ stack }) => {
  stack.env.OUTLAST_STALL_SECONDS = "99999999";
  const model = stack.script([{ text: "Done.", delay_ms: 50 }]);
  const { id } = await stack.outlast.runs.start("Do it.", { model, maxWall: "20s" });
  expect(await stack.outlast.runs.wait(id)).toMatchObject({ answer: "Done." });
});

test.concurrent("a wait of an hour yields to a stop", async ({ stack }) => {
  stack.model.script([httpError(429, {}, { "retry-after": new Date(Date.now() + 3_600_000).toUTCString() })]);
  const { id } = await stack.outlast.runs.start("Go");
  await expect.poll(() => stack.events(id, "retrying")).toMatchObject([{ delay_ms: expect.closeTo(3_600_000, -6) }]);

  expect(await stack.outlast.runs.stop(id)).toMatchObject({ status: "stopped" });
});

test("a key reaches its provider and no history, journal, log, model or command", async ({ stack }) => {
  stack.writeFile("notes", `The key is ${KEY}`);
  // The second copy lies across the place where a provider's message is cut short.
  const quoting = httpError(500, { message: `${KEY} ${"x".repeat(250)}${KEY}` }, { "retry-after-ms": "1" });
  stack.model.script([attempts(quoting, call("run_shell", { command: "env > seen; cat notes" })), done]);
  const { stdout, stderr } = await stack.cli("run", `Use ${KEY}`, "--id", "planted", "--approve", "auto");
  const files = () =>
    readdirSync(stack.home, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name))
      // The one copy, which a run holds until it ends.
      .filter((path) => !path.includes("/state/environments/") || path.endsWith("planted.json"));
  const holding = (text) => files().filter((path) => readFileSync(path).includes(text));
  const part = KEY.slice(0, 14);

  expect(stdout).toBe("Done.");
  expect(stack.model.requests[0].headers.authorization).toBe(`Bearer ${KEY}`);
  expect(stack.model.requests.at(-1).last).toMatch(/The key is \[\w+_API_KEY\]/);
  expect(stack.readFile("seen")).toContain("PATH=");
  expect(stderr + stack.readFile("seen") + JSON.stringify(stack.model.requests.map(({ body }) => body))).not.toContain(
    part,
  );
  // First, since the run's files are still being removed until this holds.
  await expect.poll(() => holding(part), { timeout: 15_000 }).toEqual([]);
  // Both databases can be searched in this way: one holds Temporal's history, and the other the journal.
  expect(holding('"for_ms"')).not.toEqual([]);
  expect(holding("The key is [")).not.toEqual([]);
});
