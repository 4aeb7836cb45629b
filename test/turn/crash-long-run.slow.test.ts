import { expect } from "vitest";
import { CrashSweep, DISASTERS } from "../support/crash-sweep.js";
import { call, say } from "../support/model-server.js";
import { test } from "../support/stack.js";
import { configureServer, historyOf } from "../support/temporal.js";

const CROWDED = { usage: { input: 29_000 } };

function reply({ system, tools, messages, position }) {
  if (tools.length === 0) return say("The helper counted 7.");
  if (system.includes("# Your part")) return [call("ls"), say("It is 7.")];
  if (messages[0].text.includes("counted 7")) return say("Seven.");
  return position === 0 ? call("delegate_search", { questions: ["Count."] }) : call("ls", {}, CROWDED);
}

async function play(stack, id) {
  await stack.outlast.runs.start(id, { id, model: "local/m", context: 30_000 });
  const run = await stack.outlast.runs.wait(id);
  expect(run, id).toMatchObject({ answer: "Seven.", steps: 3, tool_calls: 2, usage: { input_tokens: 29_500 } });
  expect(await stack.events(id, "spawned"), id).toMatchObject([{ children: [`${id}/1`] }]);
  expect((await stack.events(id, "result"))[0].text, id).toContain("It is 7.");
  expect(await stack.events(id, "compacted"), id).toHaveLength(1);
}

test("a turn that delegates, compacts and continues as new ends right when the worker is killed", async ({ fresh }) => {
  // A real turn takes hundreds of steps to continue as new.
  configureServer(fresh, "limit.historyCount.suggestContinueAsNew=15");
  fresh.model.script(reply);
  const sweep = await new CrashSweep(fresh).serve();
  const boundaries = await sweep.run("long", (id) => play(fresh, id), DISASTERS["the worker is killed"], { every: 3 });
  expect(boundaries).toBeGreaterThan(24);

  const [{ workflowExecutionStartedEventAttributes: last }] = JSON.parse(
    await historyOf(fresh, "long-undisturbed"),
  ).events;
  expect(last.continuedExecutionRunId).toBeTruthy();
});
