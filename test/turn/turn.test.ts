import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { call, held, say } from "../support/model-server.js";
import { test, tool } from "../support/pooled-stack.js";

const read = (n) => ({ calls: [tool("view_file", { path: `${n}.txt` })] });
const shell = (command) => ({ calls: [tool("run_shell", { command })] });
const done = { text: "Done." };

test("an unknown tool and bad arguments go back to the model, and the turn goes on", async ({ stack }) => {
  const { run, results } = await stack.calls([tool("teleport"), tool("view_file", { path: 7 })]);

  expect(run).toMatchObject({ status: "completed", answer: "Done.", steps: 3, tool_calls: 2 });
  expect(results).toMatchObject([
    { error: true, text: expect.stringMatching(/no tool named teleport.*view_file/) },
    { error: true, text: expect.stringMatching(/Bad arguments for view_file.*expected string.*path/s) },
  ]);
});

test("the answer goes to stdout, tool lines to stderr, and escape codes in a result are shown as text", async ({
  stack,
}) => {
  const view = { calls: [{ name: "view_file", args: { path: "codes" } }] };
  const model = stack.script([shell("printf '\\033[2Jwiped' | tee codes"), view, done]);
  const { stdout, stderr } = await stack.cli("run", "-", "--model", model, "--approve", "auto", { input: "Go\n" });
  const logs = await stack.cli("logs", "last", "--full");

  expect(stdout).toBe("Done.");
  expect(stderr).toMatch(/✓ run_shell printf/);
  expect(logs.stdout).toContain("\\x1b[2Jwiped");
  expect(stderr + logs.stdout).not.toContain("\x1b");
});

test("the same --id again attaches to that run and starts nothing", async ({ stack }) => {
  const flags = ["--id", "once", "--approve", "auto", "--model", stack.script([shell("echo x >> log"), done])];
  const runs = await Promise.all([1, 2, 3].map(() => stack.json("run", "Go", ...flags)));

  expect(runs).toMatchObject([1, 2, 3].map(() => ({ id: "once", answer: "Done." })));
  expect(stack.readFile("log")).toBe("x\n");
  expect(await stack.json("ls", "--here")).toHaveLength(1);
});

test.for([
  ["--max-steps", { steps: 2, tool_calls: 2 }],
  ["--max-tool-calls", { steps: 3, tool_calls: 2 }],
])("%s halts the run, and resume raises it", async ([flag, reached], { stack }) => {
  const model = stack.script([read(1), read(2), read(3), done]);
  const first = await stack.cli("run", "Go", "--model", model, flag, "2", "--json");

  expect(first.exitCode).toBe(3);
  expect(JSON.parse(first.stdout)).toMatchObject({ status: "limit", ...reached, cause: expect.stringContaining(flag) });
  expect(await stack.json("resume", "last", flag, "auto")).toMatchObject({ status: "completed", tool_calls: 3 });
});

test("--max-wall cuts a command short, and time spent waiting does not count", async ({ stack }) => {
  const { runs } = stack.outlast;
  const { id } = await runs.start("Go", { model: stack.script([shell("sleep 600"), done]), maxWall: "4s" });
  const waiting = await runs.wait(id);
  await sleep(200);
  expect(await runs.get(id)).toMatchObject({ status: "waiting", active_ms: waiting.active_ms });

  await runs.approve(id);
  expect(await runs.wait(id)).toMatchObject({ status: "limit", cause: expect.stringContaining("--max-wall") });
});

test("the loop guard warns a model that repeats itself, and then ends the run", async ({ stack }) => {
  const { run } = await stack.calls(Array(20).fill(tool("ls")));

  expect(run).toMatchObject({ status: "limit", steps: 8, cause: expect.stringContaining("loop guard") });
  expect(await stack.events(run.id, "message")).toMatchObject([{ from: "user" }, { from: "outlast" }]);
});

test("a stop between a call and its result leaves one result for each call, and resume carries on", async ({
  stack,
}) => {
  const calls = [...shell("touch began; sleep 600").calls, ...shell("touch never").calls];
  const { id } = await stack.outlast.runs.start("Go", { model: stack.script([{ calls }, done]), approve: "auto" });
  await expect.poll(() => existsSync(stack.path("began"))).toBe(true);

  expect(await stack.json("stop", id)).toMatchObject({ status: "stopped" });
  expect(await stack.events(id, "result")).toMatchObject([
    { call: "1.1", error: true },
    { call: "1.2", text: expect.stringContaining("did not run") },
  ]);
  expect(await stack.json("resume", id)).toMatchObject({ status: "completed", tool_calls: 2 });
  expect(existsSync(stack.path("never"))).toBe(false);
});

test("a pause keeps the call in hand and begins nothing new", async ({ stack }) => {
  const slow = shell("touch began; for i in $(seq 900); do [ -e go ] && break; sleep 0.05; done; echo kept");
  const { runs } = stack.outlast;
  const { id } = await runs.start("Go", { model: stack.script([slow, done]), approve: "auto" });
  await expect.poll(() => existsSync(stack.path("began"))).toBe(true);

  expect(await stack.json("pause", id)).toMatchObject({ status: "paused" });
  stack.writeFile("go", "");
  await expect.poll(() => stack.events(id, "result")).toMatchObject([{ text: expect.stringContaining("kept") }]);
  expect(await runs.get(id)).toMatchObject({ status: "paused", steps: 1 });
  expect(await stack.json("resume", id)).toMatchObject({ status: "completed", steps: 2 });
});

test("--notify hears of each wait and of the end, with the run as data", async ({ stack }) => {
  const { runs } = stack.outlast;
  const heard = () => (existsSync(stack.path("heard")) ? stack.readFile("heard").trim().split("\n") : []);
  const model = stack.script([shell("true"), { text: "$(touch injected)" }]);
  const { id } = await runs.start("Go", { model, notify: "cat >> heard" });
  await expect.poll(heard).toHaveLength(1);
  await runs.approve(id);
  await expect.poll(heard).toHaveLength(2);

  expect(heard().map((line) => JSON.parse(line))).toMatchObject([
    { id, status: "waiting", pending_approvals: [{ tool: "run_shell" }] },
    { id, status: "completed", answer: "$(touch injected)" },
  ]);
  expect(existsSync(stack.path("injected"))).toBe(false);
});

test("a model call that follows brisk ones can still be stopped, and still outlives its worker", async ({ stack }) => {
  const reads = Array.from({ length: 12 }, (_, n) => call("grep", { pattern: `p${n}` }));
  const begin = async () => {
    const late = held(say("Read."));
    stack.model.script([...reads, late]);
    const { id } = await stack.outlast.runs.start("Read.", { model: "local/m" });
    await late.reached;
    return { id, late };
  };
  expect(await stack.outlast.runs.stop((await begin()).id)).toMatchObject({ status: "stopped", steps: 12 });

  const { id, late } = await begin();
  const asked = stack.model.requests.length;
  await stack.kill("worker");
  late.release();
  expect(await stack.outlast.runs.wait(id)).toMatchObject({ answer: "Read.", steps: 13, tool_calls: 12 });
  expect(stack.model.requests.slice(asked).map(({ position }) => position)).toEqual([12]);
});
