import { expect } from "vitest";
import { approvingAll, CrashSweep, DISASTERS } from "../support/crash-sweep.js";
import { test } from "../support/stack.js";
import { temporalOf } from "../support/temporal.js";

async function play(stack, id) {
  await stack.outlast.fleets.start("What?", { id, strategy: "vote", fleet: "mock@local:42*2" });
  const run = await approvingAll(stack.outlast, id);
  expect(run, id).toMatchObject({ status: "completed", answer: "42", outcome: { detail: { support: 2 } } });
  expect(await stack.events(id, "round_closed"), id).toHaveLength(1);
  for (const seat of ["r1-a0", "r1-a1"])
    expect(await stack.outlast.runs.get(`${id}/${seat}`), id).toMatchObject({ status: "completed", steps: 1 });
}

test("seats that never wait need no workflow, and finish when the worker is killed at any write", async ({ stack }) => {
  const sweep = await new CrashSweep(stack).serve();
  expect(await sweep.run("vote", (id) => play(stack, id), DISASTERS["the worker is killed"])).toBeGreaterThan(20);

  const workflows = await temporalOf(stack);
  await expect(workflows.getHandle("vote-undisturbed/r1-a0").describe()).rejects.toThrow("not found");
});
