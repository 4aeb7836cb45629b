import { expect } from "vitest";
import { overStdio } from "../support/mcp.js";
import { call as callTool, held } from "../support/model-server.js";
import { test } from "../support/pooled-stack.js";
import { agents, GATE, promptsOf, repository, statesOf } from "../support/work.js";

test("a client starts work, hears one task's question while another works, and retries a failed one", async ({
  stack,
}) => {
  const git = repository(stack);
  const asking = held(callTool("ask_user", { question: "Which colour?" }));
  const quitting = held(callTool("give_up", { reason: "No idea." }));
  agents(stack, { "Ask.": [[asking, "echo green > colour.txt"]], "Quit.": [quitting, "echo done > quit.txt"] });
  const { call } = await overStdio(stack, "--write", "--model", "local/m", "--max-steps", "50");
  const wait = async (id) => {
    const run = await call("get_run", { id, wait_seconds: 45 });
    return run.status === "running" ? wait(id) : run;
  };
  const tasks = [
    { id: "ask", task: "Ask." },
    { id: "quit", task: "Quit." },
  ];
  const start = { tasks, gate: GATE, idempotency_key: "tonight" };

  const { id, branch, limits } = await call("start_work", start);
  expect(limits.max_steps).toBe(50);
  expect(await call("start_work", start)).toMatchObject({ id });
  await Promise.all([asking.reached, quitting.reached]);
  const asked = await call("get_run", { id, wait_seconds: 45 }, { onprogress: () => asking.release() });
  expect([asked.status, statesOf(asked)]).toEqual(["running", { ask: "waiting", quit: "working" }]);
  await call("answer_question", { id, call: asked.pending_questions[0].call, text: "Green." });
  quitting.release();

  const failed = await wait(id);
  expect([failed.status, statesOf(failed)]).toEqual(["failed", { ask: "landed", quit: "failed" }]);
  await call("send_to_run", { id: failed.tasks[1].run, text: "Write quit.txt." });
  expect(await call("resume_run", { id: failed.tasks[1].run })).toMatchObject({ status: "running" });
  expect((await wait(id)).status).toBe("completed");
  expect(promptsOf(stack, "Quit.").at(-1)).toContain("Write quit.txt.");
  expect((await call("list_runs")).runs[0].tasks[1].commit).toBe(git("rev-parse", branch));
});

test("start_work gives a client no more than the server has", async ({ stack }) => {
  const git = repository(stack);
  const start = { tasks: [{ task: "Add pears." }], gate: GATE, model: "local/m" };
  for (const flags of [[], ["--write", "--approve", "ask"]])
    expect((await overStdio(stack, ...flags)).names).not.toContain("start_work");

  const part = await overStdio(stack, "--write", "--root", "tests");
  expect((await part.call("start_work", start)).error).toContain(`needs \`--root ${stack.dir}\``);

  const { call } = await overStdio(stack, "--write");
  const errorOf = async (more) => (await call("start_work", { ...start, ...more })).error;
  for (const name of ["setup", "branch", "file", "pr"]) expect(await errorOf({ [name]: "x" })).toContain(name);
  expect(await errorOf({ model: stack.script([{ text: "Outside the root." }]) })).toMatch(/outside/);
  expect(await errorOf({ goal: "Sell fruit." })).toBe("Give either tasks or goal.");
  expect(await errorOf({ tasks: [{ id: "a", task: "A.", after: ["b"] }] })).toMatch(/\bb\b/);
  expect(git("branch", "--list", "outlast/*")).toBe("");
});
