import { statSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { locateHome, taskQueueOf } from "../../dist/lib/system/home.js";
import { signedPayloads, signingKey } from "../../dist/lib/system/signing.js";
import { heldRun, waitingRun } from "../support/held-run.js";
import { call, say } from "../support/model-server.js";
import { allowOverlap, expect } from "../support/overlap.js";
import { mirrorOf, removeSchedules } from "../support/schedules.js";
import { test } from "../support/stack.js";
import { temporalOf } from "../support/temporal.js";
import { logOf } from "../support/work-in-flight.js";

allowOverlap();

async function historyOf(handle) {
  return (await handle.fetchHistory()).events;
}

test("folders are 0700, and the signing key and a run's environment are 0600", async ({ stack }) => {
  const id = await waitingRun(stack);
  const mode = (path) => (statSync(join(stack.home, path)).mode & 0o777).toString(8);

  expect(["data", "state", "state/environments"].map(mode)).toEqual(["700", "700", "700"]);
  expect(["data/signing.key", `state/environments/${id}.json`].map(mode)).toEqual(["600", "600"]);
});

test("a workflow without our signature runs nothing, even for a run that is stored", async ({ stack }) => {
  const temporal = await temporalOf(stack);
  const { run } = await stack.calls([]);
  await temporal.getHandle(run.id).result();
  const { taskQueue } = await temporal.getHandle(run.id).describe();

  for (const workflowId of ["stranger", run.id]) {
    const handle = await temporal.start("turn", { workflowId, taskQueue, args: [{ run: workflowId }] });
    await expect(handle.result()).rejects.toMatchObject({ cause: { type: "Unsigned" } });
    expect((await historyOf(handle)).filter((event) => event.activityTaskScheduledEventAttributes)).toEqual([]);
  }
});

test("a signed workflow with no stored run is refused too", async ({ stack }) => {
  const { run } = await stack.calls([]);
  const temporal = await temporalOf(stack, signedPayloads(signingKey(locateHome(stack.env))));
  const { taskQueue } = await temporal.getHandle(run.id).describe();
  const options = { workflowId: "unstored", taskQueue, args: [{ run: "unstored" }] };

  await expect(temporal.execute("turn", options)).rejects.toMatchObject({ cause: { cause: { type: "Unauthorized" } } });
});

test("unsigned signals neither interrupt nor wedge a run", async ({ stack }) => {
  const run = await heldRun(stack);
  const handle = (await temporalOf(stack)).getHandle(run.id);
  await handle.signal("wake", { run: run.id, interrupt: true });
  await handle.signal("wake");
  await handle.signal("unheard-of", 1, "two");

  await run.finishes();
  const history = await historyOf(handle);
  expect(history.filter((event) => event.activityTaskCancelRequestedEventAttributes)).toEqual([]);
  expect(history.filter((event) => event.workflowTaskFailedEventAttributes)).toEqual([]);
});

test.concurrent("on the local server, nothing that Temporal's command does ends a parent, its child or a schedule", async ({
  stack,
}) => {
  const { temporal } = await stack.outlast.service.start();
  const { schedules } = stack.outlast;
  await schedules.add("daily", { every: "1d", remind: "x" });
  await schedules.add("often", { every: "1s", remind: "x" });
  const requests = [
    ["workflow", "cancel"],
    ["workflow", "terminate"],
    ["workflow", "delete"],
    ["workflow", "reset", "--type", "LastWorkflowTask", "--reapply-exclude", "All", "--reason", "test"],
    ["activity", "pause", "--activity-id", "1"],
  ];
  const hold = "echo once >> starts; for i in $(seq 2400); do [ -e release ] && break; sleep 0.1; done; echo heard";
  const child = [call("run_shell", { command: hold, timeout: 290 }), say("Ran.")];
  const parent = [call("delegate_search", { questions: ["Hold."] }), say("Done.")];
  stack.model.script(({ messages }) => (messages[0].text.includes("Hold.") ? child : parent));
  const start = () => stack.outlast.runs.start("Go.", { model: "local/m", approve: "auto", subagentWrites: true });
  const trees = (await Promise.all(requests.map(start))).map(({ id }) => id);
  await expect.poll(() => stack.readFile("starts")).toBe("once\n".repeat(trees.length));

  const command = (...args) => execa(stack.env.OUTLAST_TEMPORAL_BIN, [...args, "--address", temporal.address]);
  const mirror = (name) => ["--schedule-id", `${taskQueueOf(locateHome(stack.env))}.${name}`];
  await expect.poll(() => mirrorOf(stack, "often")).toBeDefined();
  await command("schedule", "toggle", "--pause", ...mirror("often"));
  await command("schedule", "trigger", ...mirror("daily"));
  const { beats } = await schedules.get("often");
  const send = (request, id) => command(...request, "--workflow-id", id);
  await Promise.all(requests.map((request, index) => send(request, `${trees[index]}/1`)));
  await Promise.all(requests.slice(0, -1).map((request, index) => send(request, trees[index])));
  for (const id of [trees[1], trees[3], trees[4]])
    await expect.poll(() => logOf(stack)).toContain(`Restarted the workflow of ${id}/1 `);
  stack.writeFile("release", "");

  for (const id of trees) {
    expect(await stack.reaches(id, "completed")).toMatchObject({ answer: "Done.", lost_usage: null });
    expect(await stack.events(`${id}/1`, "result")).toMatchObject([{ text: expect.stringContaining("heard") }]);
  }
  expect(stack.readFile("starts")).toBe("once\n".repeat(trees.length));
  await expect.poll(async () => (await schedules.get("often")).beats).toBeGreaterThan(beats);
  expect(await schedules.get("daily")).toMatchObject({ beats: 0 });
  await removeSchedules(stack);
});

test.concurrent("on your own Temporal, a terminate or cancel stops a run, at work or waiting, even across a crash", async ({
  stack,
  fresh,
}) => {
  fresh.env.TEMPORAL_ADDRESS = (await stack.outlast.service.start()).temporal.address;
  const temporal = await temporalOf(fresh);
  const [waiting, working, stranded] = [await waitingRun(fresh), await heldRun(fresh), await heldRun(fresh)];
  await expect.poll(() => fresh.readFile("starts")).toBe("once\nonce\n");
  const stops = async (id, how) => expect((await fresh.reaches(id, "stopped")).cause).toContain(`${how} in Temporal`);

  await temporal.getHandle(working.id).cancel();
  await stops(working.id, "cancelled");
  await fresh.kill("worker", "SIGSTOP");
  await temporal.getHandle(waiting).terminate();
  await temporal.getHandle(stranded.id).cancel();
  await fresh.kill("worker");
  await stops(waiting, "terminated");
  await stops(stranded.id, "cancelled");

  const ids = [waiting, working.id, stranded.id];
  for (const id of ids) await fresh.outlast.runs.resume(id);
  for (const id of ids) await fresh.reaches(id, "completed");
  await fresh.outlast.service.stop();
});
