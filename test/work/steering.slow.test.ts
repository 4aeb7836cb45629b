import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { call, held, httpError, MODELS, say } from "../support/model-server.js";
import { test } from "../support/pooled-stack.js";
import {
  agents,
  expectNoWorktree,
  promptsOf,
  reachesStates,
  repository,
  startWork,
  statesOf,
  task,
  work,
} from "../support/work.js";

test("a question and a give_up free their slots, notify with the task's name, and are taken up alone", async ({
  stack,
}) => {
  const git = repository(stack);
  const log = join(stack.outside, "notified");
  agents(stack, {
    "Do ask.": [[call("ask_user", { question: "Which fruit?" }), ({ last }) => `echo '${last}' > ask.txt`]],
    "Do quit.": [["touch half", call("give_up", { reason: "No spec." })], "touch rest"],
    "Do next.": ["touch next"],
    "Do fine.": ["touch fine"],
  });
  const tasks = [task("ask"), task("quit"), task("next", { after: ["quit"] }), task("fine")];
  const notify = `echo "$OUTLAST_TASK:$OUTLAST_STATUS:$OUTLAST_QUESTION" >> ${log}`;
  const notified = () => (existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : []);

  const run = await work(stack, tasks, { parallel: 1, notify });

  expect([run.status, statesOf(run)]).toEqual([
    "waiting",
    { ask: "waiting", quit: "failed", next: "skipped", fine: "landed" },
  ]);
  expect(run.tasks[1].cause).toContain("No spec.");
  await expect.poll(notified).toEqual(["ask:waiting:Which fruit?", "quit:failed:"]);
  expect((await stack.cli("resume", `${run.id}/quit/1`)).stderr).toContain(`outlast resume ${run.id}/quit\``);
  await stack.cli("send", `${run.id}/quit`, "The spec is in docs.");
  await stack.cli("resume", `${run.id}/quit`);
  await reachesStates(stack, run.id, { ask: "waiting", quit: "landed", next: "landed" });
  expect(promptsOf(stack, "Do quit.").at(-1)).toContain("The spec is in docs.");
  await stack.cli("answer", "last/ask", "quince");
  await stack.reaches(run.id, "completed");
  expect(git("diff", "--name-only", "main", run.branch)).toBe("ask.txt\nfine\nhalf\nnext\nrest");
  expect(git("show", `${run.branch}:ask.txt`)).toContain("quince");
  await expect.poll(() => notified().at(-1)).toBe(":completed:");
});

test.for(["one task", "the run"])("stopping %s keeps the work so far, and resume lands it", async (what, { stack }) => {
  const git = repository(stack);
  const reply = held("touch second");
  agents(stack, { "Do a.": [["touch first", reply]], "Do b.": ["touch b"] });
  const { id, branch } = await startWork(stack, [task("a"), task("b", { after: ["a"] })]);
  await reply.reached;
  const target = what === "the run" ? id : `${id}/a`;

  await stack.outlast.runs.stop(target);

  const run = await stack.reaches(id, what === "the run" ? "stopped" : "failed");
  expect(statesOf(run)).toEqual({ a: "failed", b: "skipped" });
  expectNoWorktree(stack, git, id);
  expect((await stack.cli("diff", `${id}/a`, "--stat")).stdout).toContain("first");
  if (target === id) await expect(stack.outlast.runs.resume(`${id}/a`)).rejects.toThrow(`outlast resume ${id}\``);
  reply.release();
  await stack.outlast.runs.resume(target);
  await stack.reaches(id, "completed");
  expect(git("diff", "--name-only", "main", branch)).toBe("b\nfirst\nsecond");
  expect(git("for-each-ref", "refs/outlast/work")).toBe("");
});

test("a message that comes while the gate runs is read before the task lands", async ({ stack }) => {
  const git = repository(stack);
  agents(stack, { "Do a.": ["touch a", "touch b"] });
  const { id, branch } = await startWork(stack, [task("a", { gate: "test -f b || sleep 3" })]);
  await expect.poll(async () => (await stack.outlast.runs.get(id)).tasks[0].phase).toBe("gate");

  await stack.outlast.runs.send(`${id}/a`, "Also b.");

  await stack.reaches(id, "completed");
  expect(promptsOf(stack, "Do a.")[1]).toContain("Also b.");
  expect(git("log", "--format=%s", "--name-only", `main..${branch}`)).toBe("Do a\n\na\nb");
});

test("one budget covers all tasks, and a larger one carries them on", async ({ stack }) => {
  repository(stack);
  const costly = (id) => [
    [call("run_shell", { command: `touch ${id}` }, { usage: { input: 10, output: 50_000 } }), say("Done.")],
  ];
  agents(stack, Object.fromEntries(["a", "b", "c"].map((id) => [`Do ${id}.`, costly(id)])));

  const run = await work(stack, [task("a"), task("b"), task("c")], {
    parallel: 1,
    model: MODELS.messages,
    maxCost: 0.9,
  });

  expect([run.status, run.cause]).toEqual(["limit", expect.stringContaining("limit of $0.90")]);
  expect(statesOf(run)).toMatchObject({ a: "landed", c: "pending" });
  expect(run.usage.cost_usd).toBeCloseTo(run.tasks.reduce((sum, { cost_usd }) => sum + cost_usd, 0));
  await stack.outlast.runs.resume(run.id, { maxCost: 10 });
  const done = await stack.reaches(run.id, "completed");
  expect(done.tasks.map(({ attempts }) => attempts)).toEqual([1, 1, 1]);
});

test("no more than --parallel work at once, and tasks are added in flight and after the end", async ({ stack }) => {
  const git = repository(stack);
  const replies = { a: held("touch a"), b: held("touch b") };
  agents(stack, { "Do a.": [replies.a], "Do b.": [replies.b], "Do c.": ["touch c"], "Do d.": ["touch d"] });
  const { id, branch } = await startWork(stack, [task("a"), task("b")], { parallel: 2 });
  await Promise.all([replies.a.reached, replies.b.reached]);

  const added = await stack.cli("work", "-", "--add-to", id, { input: "tasks:\n  - {id: c, task: Do c.}\n" });

  expect(added.exitCode).toBe(0);
  expect(statesOf(await stack.outlast.runs.get(id))).toEqual({ a: "working", b: "working", c: "pending" });
  await expect(stack.outlast.work.add(id, { tasks: [task("a")] })).rejects.toThrow(/\ba\b/);
  replies.a.release();
  await reachesStates(stack, id, { a: "landed", b: "working", c: "landed" });
  replies.b.release();
  await stack.reaches(id, "completed");
  const more = await stack.outlast.work.add(id, { text: "- Do d. (after a)\n  id: d\n" });
  expect(more.tasks.at(-1).after).toEqual(["a"]);
  expect(statesOf(await stack.reaches(id, "completed"))).toMatchObject({ d: "landed" });
  expect(git("log", "--format=%s", branch)).toBe("Do d\nDo b\nDo c\nDo a\nBegin");
});

test("a refused key ends the run before other tasks start, and resume carries on", async ({ stack }) => {
  repository(stack);
  stack.model.script(() => httpError(401, { message: "Invalid key." }));
  const ids = [..."abcd"];

  const run = await work(
    stack,
    ids.map((id) => task(id)),
  );

  expect([run.status, run.cause]).toEqual(["failed", expect.stringContaining("refused the key")]);
  expect(statesOf(run)).toMatchObject({ d: "pending" });
  agents(stack, Object.fromEntries(ids.map((id) => [`Do ${id}.`, [call("create_file", { path: id, text: id })]])));
  await stack.outlast.runs.resume(run.id);
  await stack.reaches(run.id, "completed");
});

test("no task starts while ten wait for a person", async ({ stack }) => {
  repository(stack);
  stack.model.script([call("run_shell", { command: "touch a" })]);

  const run = await work(
    stack,
    [..."abcdefghijkl"].map((id) => task(id)),
    { approve: "ask", parallel: 1 },
  );

  expect([run.status, run.pending_approvals.length]).toEqual(["waiting", 10]);
  expect(statesOf(run)).toMatchObject({ j: "waiting", k: "pending", l: "pending" });
  await stack.outlast.runs.stop(`${run.id}/a`);
  await reachesStates(stack, run.id, { k: "waiting", l: "pending" });
});

test("a task that has yet to start takes a message, a stop and a resume", async ({ stack }) => {
  const git = repository(stack);
  const reply = held("touch a");
  agents(stack, { "Do a.": [reply], "Do b.": ["touch b"], "Do c.": ["touch c"] });
  const { id, branch } = await startWork(stack, [task("a"), task("b"), task("c", { after: ["b"] })], { parallel: 1 });
  await reply.reached;

  expect((await stack.cli("send", "last/c", "Be brief.")).exitCode).toBe(0);
  expect((await stack.cli("stop", `${id}/b`)).exitCode).toBe(0);
  reply.release();

  expect(statesOf(await stack.reaches(id, "failed"))).toEqual({ a: "landed", b: "failed", c: "skipped" });
  expect((await stack.cli("show", id)).stdout).toContain(`outlast resume ${id}/b`);
  expect((await stack.cli("resume", `${id}/c`)).stderr).toContain(`outlast resume ${id}/b`);
  expect((await stack.cli("resume", `${id}/b`)).exitCode).toBe(0);
  expect(git("diff", "--name-only", "main", branch)).toBe("a\nb\nc");
  expect(promptsOf(stack, "Do c.")).toEqual([expect.stringContaining("Be brief.")]);
});
