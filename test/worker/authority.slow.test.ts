import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { locateHome } from "../../dist/lib/system/home.js";
import { signedPayloads, signingKey } from "../../dist/lib/system/signing.js";
import { heldRun, waitingRun } from "../support/held-run.js";
import { test } from "../support/stack.js";
import { temporalOf } from "../support/temporal.js";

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

test.for([
  ["terminate", "terminated"],
  ["cancel", "cancelled"],
])("a %s from outside stops the run, at work or waiting, and it can be resumed", async ([verb, cause], { stack }) => {
  const temporal = await temporalOf(stack);
  const ids = [await waitingRun(stack), (await heldRun(stack)).id];
  for (const id of ids) await temporal.getHandle(id)[verb]();

  for (const id of ids) expect((await stack.reaches(id, "stopped")).cause).toContain(`${cause} in Temporal`);
  await expect.poll(() => readdirSync(join(stack.home, "state/environments"))).toEqual([]);
  for (const id of ids) await stack.outlast.runs.resume(id);
  for (const id of ids) await stack.reaches(id, "completed");
});
