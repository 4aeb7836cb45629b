import { readdirSync } from "node:fs";
import { expect } from "vitest";
import { approvingAll, CrashSweep, DISASTERS } from "../support/crash-sweep.js";
import { call, say, together } from "../support/model-server.js";
import { test } from "../support/stack.js";

const REPLIES = [
  together(call("view_file", { path: "count.txt" }), call("ls")),
  // Applied a second time, this edit would match again and add a second 1.
  call("replace_text", { path: "count.txt", edits: [{ oldText: "0", newText: "0 + 1" }] }),
  call("run_shell", { command: "echo deployed >> log.txt; cat count.txt" }),
  ({ last }) => say(`The count is ${last}.`),
];

async function play(stack, sweep, id) {
  stack.writeFile(`${id}/count.txt`, "0\n");
  await stack.outlast.runs.start(id, { id, model: "local/m", roots: [id], allow: ["echo"], sandbox: "process" });
  const run = await approvingAll(stack.outlast, id);

  expect(run, id).toMatchObject({ status: "completed", answer: "The count is 0 + 1.", steps: 4, tool_calls: 4 });
  expect(stack.readFile(`${id}/count.txt`), id).toBe("0 + 1\n");
  expect(stack.readFile(`${id}/log.txt`), id).toBe("deployed\n");
  expect(readdirSync(stack.path(id)), id).toEqual(["count.txt", "log.txt"]);
  expect(await stack.events(id, "approval_decided"), id).toHaveLength(2);

  const replies = await stack.events(id, "reply");
  const asked = stack.model.requests.filter(({ messages }) => messages[0].text === id);
  // Once two attempts overlap, one can journal a reply while the other's request for that step is on its way.
  const late = asked.filter(({ position, at }) => replies[position].at < Math.min(at, sweep.overlapsFrom()));
  expect(late, `${id} repeated a journaled model call`).toEqual([]);
}

test.for([
  ["the worker is killed", 1],
  ["the worker is frozen past its heartbeat", 1],
  ["Temporal is killed", 3],
  ["Temporal and the worker are killed", 4],
])("a turn that reads, edits, waits and runs a command ends right when %s", async ([disaster, every], { stack }) => {
  stack.model.script(REPLIES);
  const sweep = await new CrashSweep(stack).serve();
  const name = disaster.toLowerCase().replaceAll(" ", "-");
  expect(await sweep.run(name, (id) => play(stack, sweep, id), DISASTERS[disaster], { every })).toBeGreaterThan(24);
});

test("a turn's commands each run once when their runner is killed between any two writes", async ({ stack }) => {
  const commands = ["one", "two"].map((word) => call("run_shell", { command: `echo ${word} >> log.txt; cat log.txt` }));
  stack.model.script([...commands, ({ last }) => say(last)]);
  const twice = async (id) => {
    stack.writeFile(`${id}/log.txt`, "");
    await stack.outlast.runs.start(id, { id, model: "local/m", roots: [id], approve: "auto" });
    expect(await approvingAll(stack.outlast, id), id).toMatchObject({ status: "completed", answer: "one\ntwo" });
    expect(stack.readFile(`${id}/log.txt`), id).toBe("one\ntwo\n");
  };
  const sweep = await new CrashSweep(stack).serve();
  const disaster = DISASTERS["the runners and the worker are killed"];
  expect(await sweep.run("commands", twice, disaster, { every: 3 })).toBeGreaterThan(12);
});
