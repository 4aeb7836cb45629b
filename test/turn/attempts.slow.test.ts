import { expect } from "vitest";
import { extension, install, stored } from "../support/extensions.js";
import { held, MODELS, say } from "../support/model-server.js";
import { test, tool } from "../support/stack.js";

const SLOW_HOOK = extension(`
  reg.on("before_tool", async (agent, name) => {
    log(agent, name);
    await new Promise((resolve) => setTimeout(resolve, 700));
  });`);

test("a reply's many short calls keep their activity alive, so that each is made once", async ({ stack }) => {
  install(stack, { "slow.js": SLOW_HOOK });
  // A note runs alone, so that no two of these overlap.
  const calls = Array.from({ length: 5 }, () => [tool("ls"), tool("shell_stop", { run_id: "none" })]).flat();
  const { run } = await stack.calls([calls]);

  expect(run.status).toBe("completed");
  expect(stored(stack, "slow/log")).toEqual(calls.map(({ name }) => name));
});

test("a stop does not wait for a slot", async ({ fresh }) => {
  const { model } = fresh;
  const replies = { "One.": held(say("1")), "Two.": held(say("2")), "Three.": held(say("3")) };
  fresh.env.OUTLAST_SLOTS = "2";
  model.script(({ messages }) => replies[messages[0].text]);
  const { runs } = fresh.outlast;
  const start = (task) => runs.start(task, { model: MODELS.chat });
  const [{ id }] = [await start("One."), await start("Two.")];
  await Promise.all([replies["One."].reached, replies["Two."].reached]);
  await start("Three.");

  // The third run takes the slot that is freed.
  const stopping = runs.stop(id);
  await replies["Three."].reached;
  await expect.poll(async () => (await runs.get(id)).status, { timeout: 10_000 }).toBe("stopped");
  await stopping;
});
