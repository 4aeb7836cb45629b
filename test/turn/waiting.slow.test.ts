import { existsSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { applyEvent, newRun } from "../../dist/lib/engine/fold.js";
import { afterFailure } from "../../dist/lib/engine/retries.js";
import { upgradeRun } from "../../dist/lib/store/upgrade.js";
import { answer, seatOf } from "../support/fleet.js";
import { attempts, call, held, httpError, ModelServer, raw, say } from "../support/model-server.js";
import { allowOverlap, expect, onTestFinished } from "../support/overlap.js";
import { test } from "../support/pooled-stack.js";

allowOverlap();

const done = say("Done.");
const anHour = httpError(429, { message: "Slow down" }, { "retry-after": "3600" });
const spent = httpError(402, { message: "No credit" });
const VOTE = { strategy: "vote", fleet: "local/m*3", baseline: false, concurrency: 2, seed: 3, python: false };

const waitsForProvider = (stack, id) =>
  expect.poll(async () => (await stack.outlast.records.tree(id)).waiting_for?.kind).toBe("retry");

const table = ({ cells }) => cells.map(({ mean_ms, ...row }) => row);

/** Of three voters, `a0` is always wrong and the others are right. */
function vote(request) {
  const sum = Number(/What is (\d+) \+ 1/.exec(request.messages[0].text)[1]) + 1;
  return answer(String(seatOf(request).agent === "a0" ? -1 : sum));
}

function startSweep(stack, options = {}) {
  stack.writeFile("q.csv", `question,answer\n${[1, 2, 3, 4].map((n) => `What is ${n} + 1?,${n + 1}\n`).join("")}`);
  return stack.outlast.sweeps.start("q.csv", { ...VOTE, ...options });
}

test("a provider that is away is asked each minute, and one whose replies break off ever less often", () => {
  const run = { spec: {}, failures: 500, broken_replies: 20 };
  const delay = (hints) => afterFailure(run, { fault: "transient", hints }, true).delay_ms;
  expect([delay({}), delay({ retryAfterMs: 0 }), delay({ brokeOff: true })]).toEqual([60_000, 49_200, 1_800_000]);
});

test("a harness whose replies keep breaking off is backed off from, although each reply ends its outage", () => {
  const retrying = { type: "retrying", cause: "Cut off.", delay_ms: 1 };
  // The harness reports a retry of its own before it gives up.
  const launch = [{ type: "model_answered", model: "harness/codex" }, retrying, { ...retrying, broke_off: true }];
  const fold = (run, events) => events.reduce((state, event) => applyEvent(state, { ...event, at: 0 }, {}), run);
  const delay = (run) => afterFailure(run, { fault: "transient", hints: { brokeOff: true } }, true).delay_ms;
  const run = fold(newRun({ run: "a", at: 0, spec: {} }), Array(12).fill(launch).flat());
  expect(delay(fold(run, launch.slice(0, 2)))).toBe(1_800_000);
  expect(delay(fold(run, [{ type: "resumed", limits: {} }]))).toBe(500);
  expect(delay(upgradeRun({ spec: {}, failures: 20, outage: { broken_replies: 20 } }))).toBe(1_800_000);
});

test.concurrent("a debate waits out an outage in its second round, says so, and spends no time on it", async ({
  stack,
}) => {
  const third = held(say("Tabs."));
  stack.model.script(attempts(say("Tabs."), say("Spaces."), third, say("Tabs.")));
  const { id } = await stack.json("debate", "Tabs?", "--model", "local/m", "--rounds", "2", "--detach");
  await third.reached;
  const began = Date.now();
  const comeBack = await stack.model.goAway();
  await waitsForProvider(stack, id);

  const shown = await stack.json("show", id);
  expect(shown).toMatchObject({ status: "running", waiting_for: { cause: expect.stringContaining("Cannot reach") } });
  expect(Date.parse(shown.waiting_for.since)).toBeGreaterThanOrEqual(began);
  expect((await stack.cli("show", id)).stdout).toMatch(/Waits for +its provider since \d.*Cannot reach/);
  await expect.poll(async () => (await stack.outlast.runs.get(id)).outage.at).not.toBe(shown.outage.at);
  const later = await stack.outlast.runs.get(id);
  expect([later.active_ms, later.outage.since]).toEqual([shown.active_ms, shown.outage.since]);
  await comeBack();
  expect(await stack.outlast.runs.wait(id)).toMatchObject({ status: "completed", outage: null });
});

test.concurrent("sub-agents wait for a provider that has answered only their parent", async ({ stack }) => {
  const down = httpError(503, { message: "Unavailable" }, { "retry-after-ms": "1" });
  const child = attempts(...Array(10).fill(down), say("Found."));
  const parent = [call("delegate_search", { questions: ["Look."] }), ({ last }) => say(last)];
  stack.model.script(({ messages }) => (messages[0].text === "Look." ? child : parent));

  const run = await stack.json("run", "Go", "--model", "local/m");
  expect(run).toMatchObject({ status: "completed", answer: expect.stringMatching(/\(completed\).*\nFound\.$/) });
});

test.concurrent.for([
  ["a sibling", say("Found."), (questions) => [call("delegate_search", { questions })]],
  [
    "the parent",
    call("delegate_result", { run_id: "awaited/1", wait: true }),
    ([question], working) => [call("delegate_async", { question }), working],
  ],
])(
  "a tree's clock runs while %s of a child in an outage works, and then stands",
  async ([who, reply, parent], { stack }) => {
    const { runs } = stack.outlast;
    const working = held(reply);
    const scripts = { "Wait.": [anHour], "Work.": [working] };
    stack.model.script(({ messages }) => scripts[messages[0].text] ?? parent(Object.keys(scripts), working));
    const { id } = await runs.start("Go", { model: "local/m", id: who === "the parent" ? "awaited" : undefined });
    onTestFinished(() => runs.stop(id));
    await working.reached;
    await expect.poll(async () => (await runs.get(id)).outage).not.toBeNull();
    const clock = async () => (await runs.get(id)).active_ms;
    const isMoving = async () => (await clock()) < (await sleep(20).then(clock));
    await expect.poll(isMoving, { timeout: 10_000 }).toBe(true);
    working.release();
    await expect.poll(isMoving).toBe(false);
    expect(await runs.get(id)).toMatchObject({ status: "running", outage: expect.anything() });
  },
);

test.concurrent("a provider is waited for in a later turn, but another one's wrong address fails at once", async ({
  stack,
}) => {
  stack.model.script(() => done);
  const { id } = await stack.json("run", "Go", "--model", "local/m");
  const comeBack = await stack.model.goAway();
  const gone = await ModelServer.start();
  await gone.close();
  const env = { OLLAMA_BASE_URL: gone.url };
  const astray = await stack.json("run", "More", "--resume", id, "--model", "ollama/m", { env });
  expect(astray).toMatchObject({ status: "failed", cause: expect.stringContaining("ECONNREFUSED") });

  const next = await stack.json("run", "More", "--resume", id, "--model", "local/m", "--detach");
  await waitsForProvider(stack, next.id);
  await comeBack();
  expect(await stack.outlast.runs.wait(next.id)).toMatchObject({ answer: "Done." });
});

test.concurrent.for([
  ["a resume", (runs, id) => runs.resume(id)],
  ["a message", (runs, id) => runs.send(id, "Try now.")],
  ["another model", (runs, id) => runs.pause(id).then(() => runs.resume(id, { model: "opus" }))],
])("%s ends a wait of an hour", async ([, wake], { stack }) => {
  stack.model.script(attempts(anHour, done));
  const { id } = await stack.outlast.runs.start("Go", { model: "sonnet" });
  await waitsForProvider(stack, id);
  await wake(stack.outlast.runs, id);
  expect(await stack.outlast.runs.wait(id)).toMatchObject({ answer: "Done." });
});

test.concurrent("a resume ends the waits under a fleet, and a fallback takes over from a long wait at once", async ({
  stack,
}) => {
  stack.model.script(attempts(anHour, anHour, answer("42")));
  const { id } = await stack.outlast.fleets.start("Which?", { strategy: "vote", fleet: "local/m*2", python: false });
  await expect.poll(() => stack.model.requests).toHaveLength(2);
  await waitsForProvider(stack, id);
  expect(await stack.json("resume", id)).toMatchObject({ answer: "42" });

  stack.model.script(({ model }) => (model.includes("sonnet") ? anHour : done));
  const run = await stack.json("run", "Go", "--model", "sonnet", "--fallback-model", "gpt");
  expect([run.answer, await stack.events(run.id, "retrying")]).toEqual(["Done.", []]);
});

test.concurrent("an outage or a spent quota leaves a sweep's table as it would have been, injected faults too", async ({
  stack,
}) => {
  const { runs } = stack.outlast;
  const faults = ["provider-error:agents=2,rate=0.85"];
  stack.model.script(vote);
  const calm = await runs.wait((await startSweep(stack, { faults })).id);
  expect(calm).toMatchObject({ status: "completed", progress: { scored: 4, errored: 0 } });
  const failedSeats = async (id) => {
    const seats = [];
    for await (const { run, status } of runs.events(id, { tree: true }))
      if (status === "failed") seats.push(run.slice(id.length));
    return seats.sort();
  };
  expect(await failedSeats(calm.id)).not.toEqual([]);

  const fourth = held(spent);
  stack.model.script(attempts(vote, vote, vote, fourth, spent));
  const { id } = await startSweep(stack, { faults, notify: 'echo "$OUTLAST_STATUS" >> told' });
  await fourth.reached;
  const comeBack = await stack.model.goAway();
  await waitsForProvider(stack, id);
  await comeBack();
  const paused = await runs.wait(id);
  expect(paused).toMatchObject({ status: "paused", cause: expect.stringMatching(`quota.*outlast resume ${id}\``) });
  const statuses = ({ status, children }) => [status, ...children.flatMap(statuses)];
  expect(statuses(await stack.outlast.records.tree(id))).not.toContain("running");
  await expect.poll(() => existsSync(stack.path("told")) && readFileSync(stack.path("told"), "utf8")).toBe("paused\n");

  stack.model.script(vote);
  await runs.resume(id);
  expect(table(await runs.wait(id))).toEqual(table(calm));
  expect(await failedSeats(id)).toEqual(await failedSeats(calm.id));
});

test.concurrent("a sweep whose provider never answered fails at once with no trial lost", async ({ stack }) => {
  stack.model.script(vote);
  const comeBack = await stack.model.goAway();
  const { id } = await startSweep(stack);
  const cause = expect.stringMatching(`Cannot reach.*outlast resume ${id}`);
  expect(await stack.outlast.runs.wait(id)).toMatchObject({ status: "failed", cause, progress: { scored: 0 } });

  await comeBack();
  expect(await stack.json("resume", id)).toMatchObject({ status: "completed", cells: [{ n: 4, accuracy: 1 }] });
});

test.concurrent("a quota that says when it resets is waited for, and the budget still holds", async ({ stack }) => {
  const quota = (more, headers) => httpError(429, { type: "insufficient_quota", ...more }, headers);
  stack.model.script([attempts(quota({}, { "retry-after": "1" }), call("ls")), done]);
  expect(await stack.json("run", "Go", "--model", "gpt", "--max-steps", "1")).toMatchObject({ status: "limit" });
  expect(stack.model.requests).toHaveLength(2);

  const message =
    "You have reached your specified API usage limits. You will regain access on 2099-01-01 at 00:00 UTC.";
  const resets = [
    ["sonnet", httpError(400, { message })],
    ["gpt", quota({ type: "usage_limit_reached", resets_at: Date.UTC(2099, 0) / 1000 })],
  ];
  for (const [model, refusal] of resets) {
    stack.model.script([refusal]);
    const { id } = await stack.outlast.runs.start("Go", { model });
    await waitsForProvider(stack, id);
    expect(Date.parse((await stack.outlast.runs.get(id)).outage.at)).toBeCloseTo(Date.UTC(2099, 0), -5);
  }
});

test.concurrent("a reply with no usage halts a capped run with that cause, and the way on works", async ({ stack }) => {
  const delta = { tool_calls: [{ index: 0, id: "c", function: { name: "ls", arguments: "{}" } }] };
  stack.model.script([raw({ choices: [{ index: 0, delta, finish_reason: "tool_calls" }] }), done]);
  const { id, status, cause } = await stack.json("run", "Go", "--model", "gemini", "--max-cost", "1000000");
  expect([status, cause]).toEqual(["limit", expect.stringMatching(/^A reply came with no usage/)]);

  const advice = /`outlast (resume .*)`/.exec(cause)[1].replace(/N$/, "5").split(" ");
  expect(await stack.json(...advice)).toMatchObject({ id, answer: "Done." });
});

test.concurrent("a timed fault fires after the fleet was stopped and resumed", async ({ stack }) => {
  stack.model.script(() => new Promise(() => undefined));
  const options = { strategy: "single", fleet: "local/m", faults: ["dark:after=3s"], python: false };
  const { id } = await stack.outlast.fleets.start("Which?", options);
  await expect.poll(() => stack.model.requests).toHaveLength(1);
  await stack.outlast.runs.stop(id);
  await stack.outlast.runs.resume(id);

  const run = await stack.outlast.runs.wait(id);
  expect(run.agents).toMatchObject([{ id: "a0", alive: false }]);
  expect(run.active_ms).toBeGreaterThanOrEqual(3000);
});
