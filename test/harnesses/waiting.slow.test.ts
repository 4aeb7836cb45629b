// A provider's outage, rate limit or spent quota, as each real CLI tells of it.
import { setTimeout as sleep } from "node:timers/promises";
import { test } from "../support/harness-stack.js";
import { attempts, call, held, httpError, say } from "../support/model-server.js";
import { allowOverlap, expect } from "../support/overlap.js";

allowOverlap();

/** With a service and a user's home of its own, where a harness keeps its model's address. */
const alone = test.extend({ stack: ({ fresh }, use) => use(fresh) });

/** opencode is started with that variable, which its commands must not inherit. */
const LOG = "echo once$npm_config_fetch_retries >> log.txt";
const SLOW_DOWN = httpError(429, { message: "Slow down" }, { "retry-after": "1" });
const NO_CREDIT = httpError(400, { message: "Your credit balance is too low to access the Anthropic API." });
const NO_QUOTA = httpError(429, {
  message: "You exceeded your current quota, please check your plan and billing details.",
  type: "insufficient_quota",
  code: "insufficient_quota",
});

test("a run and a fleet on a CLI wait out an outage, and finish with no person", async ({ stack, on }) => {
  const { model, member, shell, lent } = await on("claude");
  stack.env.CLAUDE_CODE_MAX_RETRIES = "1";
  const { runs, fleets } = stack.outlast;
  const never = [held(say("Lost.")), held(say("Lost."))];
  const isSeat = ({ tools }) => tools.some((name) => name.endsWith("final_answer"));
  const compute = lent("run_python", { code: "print(6 * 7)" });
  stack.model.script((request) => (isSeat(request) ? [compute, never[0]] : [shell(LOG), never[1]]));
  const task = await runs.start("Log.", { harness: "claude", model, approve: "auto" });
  const fleet = await fleets.start("Why?", { strategy: "single", fleet: member, web: false, sandbox: "process" });
  const turns = [task.id, `${fleet.id}/r1-a0`];
  await Promise.all(never.map(({ reached }) => reached));

  const comeBack = await stack.model.goAway();
  for (const id of turns)
    await expect.poll(async () => (await stack.events(id, "launch_ended")).length).toBeGreaterThan(0);
  await expect.poll(async () => (await stack.cli("show", task.id)).stdout).toMatch(/its provider since.*cannot reach/s);
  const before = await runs.get(task.id);
  await expect.poll(async () => (await runs.get(task.id)).outage.at).not.toBe(before.outage.at);
  expect((await runs.get(task.id)).active_ms).toBe(before.active_ms);

  stack.model.script((request) => (isSeat(request) ? lent("final_answer", { answer: "42" }) : say("Logged.")));
  await comeBack();
  expect(await runs.wait(task.id)).toMatchObject({ status: "completed", answer: "Logged." });
  expect(await runs.wait(fleet.id)).toMatchObject({ status: "completed", outcome: { answer: "42" } });
  const last = stack.model.requests.findLast((request) => !isSeat(request));
  expect(JSON.stringify(last.messages)).toMatch(/echo once.*You were cut off/);
  expect(stack.readFile("log.txt")).toBe("once\n");
});

test("a CLI whose replies keep breaking off is backed off from as one that is being paid", async ({ stack, on }) => {
  const { model } = await on("claude");
  stack.env.CLAUDE_CODE_MAX_RETRIES = "0";
  stack.model.script(() => say("Half", { breaks: "late reset" }));
  const { id } = await stack.outlast.runs.start("Look.", { harness: "claude", model });
  await expect
    .poll(async () => (await stack.events(id, "retrying")).find(({ broke_off }) => broke_off))
    // Its words depend on how much of the reply it had read when the reset came.
    .toMatchObject({ cause: expect.stringMatching(/ECONNRESET|Connection lost mid-response/) });
});

test("a loop that was billed for a reply has a known address, though it made no step", async ({ stack, on }) => {
  const { member } = await on("openai");
  const { runs, fleets } = stack.outlast;
  const never = held(say("Lost."));
  // The SDK answers a call to a tool that it lacks by itself.
  stack.model.script([call("no_such_tool"), never]);
  const { id } = await fleets.start("Why?", { strategy: "single", fleet: member, web: false, python: false });
  await never.reached;
  const comeBack = await stack.model.goAway();
  await expect.poll(async () => (await runs.get(id)).outage?.cause).toContain("ECONNREFUSED");
  expect(await stack.events(`${id}/r1-a0`, "reply")).toEqual([]);

  stack.model.script([call("final_answer", { answer: "42" })]);
  await comeBack();
  expect(await runs.wait(id)).toMatchObject({ status: "completed", outcome: { answer: "42" } });
});

alone.concurrent(
  "a freeze uses up none of a CLI's time, and after an outage its limit binds it again",
  async ({ stack, on }) => {
    const { model } = await on("claude");
    stack.env.CLAUDE_CODE_MAX_RETRIES = "0";
    const { runs } = stack.outlast;
    const [said, begun] = [held(say("Done.")), say("Thinking", { breaks: "stall" })];
    const options = { harness: "claude", model, approve: "auto", maxWall: "12s" };
    stack.model.script([said]);
    const frozen = await runs.start("Go.", options);
    await said.reached;
    await stack.freeze(13_000);
    // The timers that were due during the freeze fire before the reply comes.
    await sleep(1000);
    said.release();
    expect(await runs.wait(frozen.id)).toMatchObject({ status: "completed", answer: "Done." });

    // The reply never ends, so there is neither a step nor usage to start the clock.
    stack.model.script(attempts(SLOW_DOWN, begun));
    const slow = await runs.wait((await runs.start("Go.", { ...options, maxWall: "10s" })).id);
    expect(slow).toMatchObject({ status: "limit", cause: expect.stringContaining("--max-wall") });
    expect(await stack.events(slow.id, "launched")).toHaveLength(2);
  },
);

// OpenHands tells of no retry, and takes two minutes to give up.
test.concurrent.for(["claude", "codex", "copilot", "opencode", "pi"])(
  "the clock stands while %s waits out a rate limit, and a spent quota pauses its run",
  async (name, { stack, on }) => {
    const { model, shell } = await on(name);
    const { runs } = stack.outlast;
    stack.model.script([shell(LOG), SLOW_DOWN]);
    const { id } = await runs.start("Log.", { harness: name, model, approve: "auto" });

    await expect.poll(async () => (await runs.get(id)).outage?.cause).toMatch(/429|Slow down/);
    stack.model.script(() => (name === "claude" ? NO_CREDIT : NO_QUOTA));

    const paused = await stack.reaches(id, "paused");
    expect(paused.cause).toContain(`The quota for ${name} is spent`);
    expect(await stack.events(id, "launched")).toHaveLength(1);
    expect(stack.readFile("log.txt")).toBe("once\n");
  },
);

alone.concurrent(
  "a wrong address at the first call fails the run, though the CLI would try it for ever",
  async ({ stack, on }) => {
    const { model } = await on("codex");
    const { runs } = stack.outlast;
    const comeBack = await stack.model.goAway();
    const run = await runs.wait((await runs.start("Look.", { harness: "codex", model })).id);
    await comeBack();
    expect(run).toMatchObject({ status: "failed", cause: expect.stringContaining("codex cannot reach its provider") });
    expect(await stack.events(run.id, "launched")).toHaveLength(1);
  },
);

test("a bad key or model fails a CLI's run, and a plan's limit is waited for until it resets", async ({
  stack,
  on,
}) => {
  const { model } = await on("claude");
  const codex = await on("codex");
  stack.env.CLAUDE_CODE_MAX_RETRIES = "1";
  const { runs } = stack.outlast;
  for (const status of [401, 404]) {
    stack.model.script([httpError(status)]);
    const run = await runs.wait((await runs.start("Look.", { harness: "claude", model })).id);
    expect(run).toMatchObject({ status: "failed", cause: expect.stringMatching(/^claude failed: .*(401|model)/) });
    expect(await stack.events(run.id, "retrying")).toEqual([]);
  }

  // Codex gives the time alone, or with a date, and to the minute.
  for (const hours of [1, 50]) {
    const resets_at = Math.floor(Date.now() / 60_000) * 60 + hours * 3600;
    stack.model.script([httpError(429, { type: "usage_limit_reached", resets_at })]);
    const { id } = await runs.start("Look.", { harness: "codex", model: codex.model });
    await expect.poll(async () => (await runs.get(id)).outage?.cause).toContain("The quota for codex is spent");
    expect(Date.parse((await runs.get(id)).outage.at) / 60_000).toBeCloseTo(resets_at / 60, 0);
  }
});
