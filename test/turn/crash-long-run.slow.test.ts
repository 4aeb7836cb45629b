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
  expect(run, id).toMatchObject({ answer: "Seven.", steps: 3, tool_calls: 2 });
  expect(run.usage.input_tokens - (run.lost_usage?.input_tokens ?? 0), id).toBe(29_500);
  expect(await stack.events(id, "spawned"), id).toMatchObject([{ children: [`${id}/1`] }]);
  expect((await stack.events(id, "result"))[0].text, id).toContain("It is 7.");
  expect(await stack.events(id, "compacted"), id).toHaveLength(1);
  const events = [...(await stack.events(id)).filter(({ run }) => run === id), ...(await stack.events(`${id}/1`))];
  return events.filter(({ usage }) => usage).length;
}

test("a turn that delegates, compacts and continues as new ends right when the worker is killed", async ({ fresh }) => {
  // A real turn takes hundreds of steps to continue as new.
  configureServer(fresh, "limit.historyCount.suggestContinueAsNew=15");
  fresh.model.script(reply);
  const sweep = await new CrashSweep(fresh).serve();
  const counted = [];
  const playing = async (id) => void counted.push(await play(fresh, id));
  const boundaries = await sweep.run("long", playing, DISASTERS["the worker is killed"], { every: 3 });

  // Each call is counted once, whether the kill came just before its reply was journaled or just after.
  expect(counted.reduce((sum, calls) => sum + calls)).toBe(fresh.model.requests.length);
  expect(boundaries).toBeGreaterThan(24);

  const [{ workflowExecutionStartedEventAttributes: last }] = JSON.parse(
    await historyOf(fresh, "long-undisturbed"),
  ).events;
  expect(last.continuedExecutionRunId).toBeTruthy();
});
