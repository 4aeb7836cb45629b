import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { openStore } from "../../dist/lib/store/store.js";
import { locateHome } from "../../dist/lib/system/home.js";
import { waitingRun } from "../support/held-run.js";
import { held, MODELS, say } from "../support/model-server.js";
import { EXTRA_TIMER, otherBuild } from "../support/other-build.js";
import { allowOverlap, expect, onTestFinished } from "../support/overlap.js";
import { test } from "../support/stack.js";
import { configureServer, temporalOf } from "../support/temporal.js";
import { acrossStop, logOf, workInFlight } from "../support/work-in-flight.js";

allowOverlap();

test.concurrent("an upgrade restarts every kind of workflow once, and replays none", async ({ fresh }) => {
  const upgraded = otherBuild(fresh, "99.0.0", EXTRA_TIMER);
  const work = await workInFlight(fresh);
  const paused = await waitingRun(fresh, "paused.txt");
  await fresh.outlast.service.stop();
  await fresh.outlast.runs.pause(paused);

  await upgraded("service", "start");

  const temporal = await temporalOf(fresh);
  await expect.poll(async () => (await temporal.getHandle(paused).describe()).status.name).toBe("COMPLETED");
  await fresh.outlast.runs.resume(paused);
  await work.finishes();
  const restarted = [...logOf(fresh).matchAll(/Restarted the workflow of (\S+)/g)].map(([, id]) => id);
  expect(restarted).toEqual(expect.arrayContaining(work.ids));
  expect(restarted).toEqual([...new Set(restarted)]);
  expect(logOf(fresh)).not.toMatch(/nondeterminism/i);
});

test.concurrent("runs and schedules carry on when the signing key is lost, empty or replaced", async ({ fresh }) => {
  const path = join(fresh.home, "data/signing.key");
  const work = await workInFlight(fresh);

  for (const [name, spoil] of [
    ["lost", () => rmSync(path)],
    ["empty", () => writeFileSync(path, "")],
    ["replaced", () => writeFileSync(path, "k".repeat(64))],
  ]) {
    await acrossStop(fresh, name, spoil);
    expect(readFileSync(path).length, name).toBeGreaterThanOrEqual(32);
  }

  await work.finishes();
});

test.concurrent("a key that is lost under a running service harms neither its worker, a second one nor the next", async ({
  fresh,
}) => {
  const [first, second] = [await waitingRun(fresh, "1.txt"), await waitingRun(fresh, "2.txt")];
  rmSync(join(fresh.home, "data/signing.key"));
  const worker = fresh.cli("worker");
  let said = "";
  worker.stderr.on("data", (text) => (said += text));
  try {
    await expect.poll(() => said).toContain("Serving");
    // So that the wake is delivered by the worker with the new key, to a workflow that has the old one.
    const frozen = await fresh.kill("worker", "SIGSTOP");
    await fresh.cli("approve", first);
    const handle = (await temporalOf(fresh)).getHandle(first);
    const signals = async () =>
      (await handle.fetchHistory()).events.filter((event) => event.workflowExecutionSignaledEventAttributes);
    await expect
      .poll(async () => (await signals()).at(-1).workflowExecutionSignaledEventAttributes.identity)
      .toContain(`${worker.pid}@`)
      .finally(() => process.kill(frozen, "SIGCONT"));
    await fresh.reaches(first, "completed");
  } finally {
    worker.kill("SIGTERM");
    await worker;
  }

  await fresh.kill("worker");
  await fresh.cli("approve", second);
  await fresh.reaches(second, "completed");
});

test.concurrent("a task that a dead worker held is not waited for, even in a fleet", async ({ fresh }) => {
  const faults = ["slow:agents=2,delay=3s"];
  const { id } = await fresh.outlast.fleets.start("What?", { strategy: "vote", fleet: "mock@local:42*2", faults });
  await expect.poll(() => fresh.events(id, "spawned")).toHaveLength(1);
  const temporal = await temporalOf(fresh);
  const { taskQueue } = await temporal.getHandle(id).describe();
  await fresh.kill("worker", "SIGSTOP");
  // The frozen worker's open poll takes this task, which would not time out before the test does.
  const options = { workflowId: id, taskQueue, workflowTaskTimeout: "2 minutes" };
  const handle = await temporal.start("fleet", { ...options, workflowIdConflictPolicy: "TERMINATE_EXISTING" });
  await expect.poll(async () => (await handle.describe()).raw.pendingWorkflowTask.startedTime).toBeTruthy();

  await fresh.kill("worker");

  expect((await fresh.reaches(id, "completed")).answer).toBe("42");
});

test.concurrent("a history that cannot be replayed is dropped, and the run goes on", async ({ fresh }) => {
  await otherBuild(fresh, "99.0.0", `if (sdk.workflowInfo().unsafe.isReplaying) ${EXTRA_TIMER}`)("service", "start");
  const id = await waitingRun(fresh);
  // With work in hand, the workflow would be restarted for its dead worker, and never replayed.
  const workflow = (await temporalOf(fresh)).getHandle(id);
  const isIdle = ({ raw }) => !raw.pendingWorkflowTask && !raw.pendingActivities?.length;
  await expect.poll(() => workflow.describe().then(isIdle)).toBe(true);
  await fresh.kill("worker");

  await fresh.cli("approve", id);

  await fresh.reaches(id, "completed");
  expect(logOf(fresh)).toMatch(/Restarted the workflow of .*nondeterminism/i);
  expect(await fresh.events(id, "halted")).toHaveLength(1);
});

test.concurrent("only a workflow that fails afresh each time pauses its run, with the cause, and a fixed build resumes it", async ({
  fresh,
}) => {
  const { runs } = fresh.outlast;
  const bugs = `
    if (input.run === "task") throw new TypeError("A bug in a task");
    if (input.run === "execution") throw sdk.ApplicationFailure.nonRetryable("A bug in an execution");`;
  await otherBuild(fresh, "98.0.0", bugs)("service", "start");
  const ids = ["task", "execution"];
  for (const id of ids) await runs.start("Answer.", { id, model: fresh.script([{ text: "Done." }]) });

  for (const id of ids)
    expect((await fresh.reaches(id, "paused")).cause).toMatch(new RegExp(`3 times in a row: A bug in an? ${id}\\.`));
  expect(logOf(fresh).match(/Restarted the workflow of task/g)).toHaveLength(2);

  await otherBuild(fresh, "99.0.0")("service", "start");
  for (const id of ids) await runs.resume(id);
  for (const id of ids) await fresh.reaches(id, "completed");
});

test.concurrent("a wake that Temporal refuses delays no other, and its run says why it cannot go on", async ({
  fresh,
}) => {
  configureServer(fresh, "limit.maxIDLength=150");
  const { run } = await fresh.calls([]);
  const [{ title, spec }] = await fresh.events(run.id, "started");
  const long = "x".repeat(160);
  const store = await openStore(locateHome(fresh.env));
  await store.journal.transact((writer) => writer.create(long, { type: "started", kind: "turn", title, spec }));
  await store.close();

  expect((await fresh.calls([])).run.status).toBe("completed");
  expect((await fresh.reaches(long, "paused")).cause).toMatch(/Temporal refuses its workflow: .*length exceeds/i);
});

test.concurrent("a wake that keeps failing stays in the outbox, and delays no other", async ({ fresh }) => {
  const id = await waitingRun(fresh);
  const database = new DatabaseSync(join(fresh.home, "data/store.db"), { timeout: 10_000 });
  onTestFinished(() => database.close());
  database.exec(`create trigger stuck before delete on wakes when old.run = '${id}'
    begin select raise(fail, 'This wake is stuck'); end`);
  await fresh.cli("approve", id);
  await expect.poll(() => logOf(fresh)).toContain("This wake is stuck");

  const reply = held(say("Done."));
  fresh.model.script([reply]);
  const other = await fresh.outlast.runs.start("Answer.", { model: MODELS.chat });
  await reply.reached;

  const outbox = () =>
    database
      .prepare("select run from wakes")
      .all()
      .map(({ run }) => run);
  await expect.poll(outbox).toEqual([id]);
  reply.release();
  await fresh.reaches(other.id, "completed");
  database.exec("drop trigger stuck");
  await expect.poll(outbox).toEqual([]);
});
