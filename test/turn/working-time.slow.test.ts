import { setTimeout as sleep } from "node:timers/promises";
import { Client, Connection } from "@temporalio/client";
import { WAKE_SIGNAL } from "../../dist/lib/engine/contract.js";
import { answer } from "../support/fleet.js";
import { attempts, held, httpError, say } from "../support/model-server.js";
import { allowOverlap, expect, onTestFinished } from "../support/overlap.js";
import { test } from "../support/stack.js";

allowOverlap();

/** A gap that was counted would use up the limit alone. */
const LIMIT = "12s";
const GAP_MS = 13_000;

test.concurrent("a frozen service uses up no time of a turn, a fleet or a sweep's trials", async ({ fresh: stack }) => {
  const { runs, fleets, sweeps } = stack.outlast;
  const [said, voted] = [held(say("Done.")), held(answer("2"))];
  stack.model.script(({ tools }) => (tools.includes("final_answer") ? voted : said));
  stack.writeFile("q.csv", "question,answer\nWhat is 1 + 1?,2\n");
  const members = { strategy: "vote", fleet: "local/m*2", python: false };
  const started = await Promise.all([
    runs.start("Go", { model: "local/m", maxWall: LIMIT }),
    fleets.start("Which?", { ...members, maxWall: LIMIT }),
    sweeps.start("q.csv", { ...members, baseline: false, maxWall: LIMIT, maxTrialWall: LIMIT }),
  ]);
  await expect.poll(() => stack.model.requests.length).toBeGreaterThanOrEqual(5);
  await stack.freeze(GAP_MS);
  // The timers that were due during the freeze fire before any reply comes.
  await sleep(1000);
  said.release();
  voted.release();

  expect(await Promise.all(started.map(({ id }) => runs.wait(id)))).toMatchObject([
    { status: "completed", answer: "Done." },
    { status: "completed", answer: "2" },
    { status: "completed", progress: { errored: 0 }, cells: [{ accuracy: 1 }] },
  ]);
});

test.concurrent("time with the service down is not counted, whoever writes next", async ({ fresh: stack }) => {
  const { runs, service } = stack.outlast;
  const said = held(say("Done."));
  stack.model.script(() => said);
  const writes = [
    (id) => runs.pause(id).then(() => runs.resume(id)),
    (id) => runs.send(id, "Still there?"),
    (id) => runs.resume(id),
  ];
  const started = await Promise.all(writes.map(() => runs.start("Go", { model: "local/m", maxWall: LIMIT })));
  await expect.poll(() => stack.model.requests).toHaveLength(3);
  await service.stop();
  await sleep(GAP_MS);
  expect((await runs.get(started[0].id)).active_ms).toBeLessThan(GAP_MS);

  said.release();
  await Promise.all(writes.map((write, index) => write(started[index].id)));
  for (const { id } of started) expect(await runs.wait(id)).toMatchObject({ status: "completed" });
});

test.concurrent("a call that is merely slow is counted, and meets the limit", async ({ stack }) => {
  stack.model.script(() => new Promise(() => undefined));
  const run = await stack.json("run", "Go", "--model", "local/m", "--max-wall", "7s");
  expect(run).toMatchObject({ status: "limit", cause: expect.stringContaining("--max-wall") });
  expect(run.active_ms).toBeGreaterThanOrEqual(7000);
});

test.concurrent("a timed fault fires after its fleet has continued as new", async ({ stack }) => {
  const { runs, fleets, service } = stack.outlast;
  const anHour = httpError(429, { message: "Slow down" }, { "retry-after": "3600" });
  stack.model.script(attempts(anHour, () => new Promise(() => undefined)));
  const options = { strategy: "single", fleet: "local/m", faults: ["dark:after=30s"], python: false };
  const { id } = await fleets.start("Which?", options);
  const connection = await Connection.connect({ address: service.status().temporal.address });
  onTestFinished(() => connection.close());
  const workflow = new Client({ connection }).workflow.getHandle(id);
  // Each wake adds to its history.
  const afterWakes = async () => {
    await Promise.all(Array.from({ length: 20 }, () => workflow.signal(WAKE_SIGNAL)));
    return workflow.describe();
  };

  // Its clock stands during the outage, so the history may take any time to fill.
  await expect.poll(async () => (await runs.get(id)).outage).not.toBeNull();
  const first = (await workflow.describe()).runId;
  await expect.poll(async () => (await afterWakes()).historyLength, { interval: 1 }).toBeGreaterThan(1800);
  await runs.resume(id);
  await expect.poll(() => stack.model.requests).toHaveLength(2);
  expect((await workflow.describe()).runId).toBe(first);

  await expect.poll(async () => (await afterWakes()).runId, { interval: 1 }).not.toBe(first);
  expect((await runs.get(id)).agents).toMatchObject([{ alive: true }]);
  expect((await runs.wait(id)).agents).toMatchObject([{ alive: false }]);
});
