import { expect } from "vitest";
import { addressedTo, causeText } from "../../dist/lib/engine/causes.js";
import { upgradeEvent, upgradeRun } from "../../dist/lib/store/upgrade.js";
import { call, held, httpError, say } from "../support/model-server.js";
import { test } from "../support/pooled-stack.js";

test("a run's JSON has a code beside the words of its cause, which its event has too", async ({ stack }) => {
  stack.model.script([call("ls"), httpError(400, { message: "No such model." })]);
  const run = await stack.json("run", "Go", "--model", "local/m", "--max-steps", "1");
  const cause = `Reached the limit of 1 step. Raise it with \`outlast resume ${run.id} --max-steps N\`.`;
  expect(run).toMatchObject({ status: "limit", cause, cause_code: "limit" });
  expect(await stack.events(run.id, "halted")).toMatchObject([{ cause, why: { limit: "max_steps", value: 1 } }]);
  expect(await stack.json("resume", run.id, "--max-steps", "5")).toMatchObject({ cause_code: "provider" });

  stack.model.script(() => say("Done."));
  expect(await stack.json("resume", run.id)).toMatchObject({ status: "completed", cause: null, cause_code: null });
});

test("a pause two levels down names each run on the way, and its advice names the top one", async ({ stack }) => {
  const { runs, records, sweeps } = stack.outlast;
  const reply = held(call("ls"));
  stack.model.script([reply]);
  stack.writeFile("one.jsonl", '{"question": "What is 1 + 1?", "answer": "2"}\n');
  const options = { strategy: "single", fleet: "local/m", baseline: false, python: false };
  const { id } = await sweeps.start("one.jsonl", options);
  await reply.reached;
  const [fleet] = (await records.tree(id)).children;
  const seat = fleet.children[0].id;

  expect(await runs.pause(seat)).toMatchObject({
    cause: `Paused by the user. Continue with \`outlast resume ${seat}\`.`,
    cause_code: "user",
  });
  reply.release();
  expect(await runs.wait(id)).toMatchObject({
    cause: `${fleet.id} is paused. ${seat} is paused. Paused by the user. Continue with \`outlast resume ${id}\`.`,
    cause_code: "child_paused",
  });
  await runs.stop(id);
});

test("a cause that was stored as a sentence prints as it did, and its advice can still be moved or left out", () => {
  const cause = "The disk is full. Continue with `outlast resume a/1`.";
  const { why } = upgradeRun({ cause });
  expect([why, addressedTo("a", why), addressedTo(undefined, why)].map(causeText)).toEqual([
    cause,
    "The disk is full. Continue with `outlast resume a`.",
    "The disk is full.",
  ]);
  expect(upgradeEvent({ type: "halted", cause })).toEqual({ type: "halted", cause, why });
  expect(upgradeRun({ ...upgradeRun({ cause }), why: null }).why).toBeNull();

  const dark = "The agent went dark.";
  expect(upgradeRun({ cause: dark }).why.code).toBe("went_dark");
  expect(upgradeRun({ cause: null, stopping: dark })).toMatchObject({ why: null, stopping: { code: "went_dark" } });
});
