import { readdirSync } from "node:fs";
import { extension, install, stored } from "../support/extensions.js";
import { call, held, MODELS, say } from "../support/model-server.js";
import { allowOverlap, expect } from "../support/overlap.js";
import { test, tool } from "../support/stack.js";

allowOverlap();

const SLOW_HOOK = extension(`
  reg.on("before_tool", async (agent, name) => {
    log(agent, name);
    await new Promise((resolve) => setTimeout(resolve, 700));
  });`);

test.concurrent("a reply's many short calls keep their activity alive, so that each is made once", async ({
  stack,
}) => {
  install(stack, { "slow.js": SLOW_HOOK });
  // A note runs alone, so that no two of these overlap.
  const calls = Array.from({ length: 5 }, () => [tool("ls"), tool("shell_stop", { run_id: "none" })]).flat();
  const { run } = await stack.calls([calls]);

  expect(run.status).toBe("completed");
  expect(stored(stack, "slow/log")).toEqual(calls.map(({ name }) => name));
});

test.concurrent("a stop does not wait for a slot", async ({ fresh }) => {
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

test.concurrent("commands that outnumber the slots keep no model call waiting", async ({ fresh }) => {
  fresh.env.OUTLAST_SLOTS = "4";
  const waits = (name) => `touch ${name}; for i in {1..2400}; do [ -e go ] && exit; sleep .1; done; exit 1`;
  fresh.model.script(({ messages: [{ text }] }) =>
    text === "Answer." ? say("42") : [call("run_shell", { command: waits(text), timeout: 290 }), say("Ran.")],
  );
  const { runs } = fresh.outlast;
  const start = (task) => runs.start(task, { model: MODELS.chat, approve: "auto" });
  const busy = await Promise.all(["a", "b", "c", "d"].map(start));
  await expect.poll(() => readdirSync(fresh.dir)).toHaveLength(busy.length);

  expect(await fresh.reaches((await start("Answer.")).id, "completed")).toMatchObject({ answer: "42" });
  fresh.writeFile("go", "");
  for (const { id } of busy) {
    await runs.wait(id);
    expect(await fresh.events(id, "result")).toMatchObject([{ error: false }]);
  }
});
