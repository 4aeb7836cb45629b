import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { z } from "zod";
import { OPERATIONS, perform, Scope } from "../../dist/cli/operations/index.js";
import { ForbiddenError, NotFoundError, OutlastError, ToolError, UsageError } from "../../dist/lib/engine/errors.js";
import { variablesToKeep, withKeptVariables } from "../../dist/lib/system/kept-variables.js";
import { overStdio } from "../support/mcp.js";
import { call, held, say } from "../support/model-server.js";
import { DONE, LEDGER, project, report } from "../support/scans.js";
import { removeSchedules } from "../support/schedules.js";
import { test } from "../support/stack.js";
import { agents, GATE, repository } from "../support/work.js";

const STATUSES = [
  [NotFoundError, 404],
  [ForbiddenError, 403],
  [UsageError, 400],
  [OutlastError, 409],
  [ToolError, 409],
];

/** Calls operations as the user in person, and checks each result against its schema. */
function asUser(stack, { roots = [stack.dir], env = stack.env } = {}) {
  const scope = Scope.inPerson({ env, runs: { roots, model: "local/m" }, onNotice() {} });
  onTestFinished(() => scope.close());
  return async (name, args = {}) => {
    const operation = OPERATIONS.find((each) => each.name === name);
    try {
      const result = await perform(operation, args, { scope, signal: new AbortController().signal, report() {} });
      return operation.output.parse(JSON.parse(JSON.stringify(result)));
    } catch (error) {
      const [, code = 500] = STATUSES.find(([type]) => error instanceof type) ?? [];
      return { code, error: error.message };
    }
  };
}

const refusal = (code, text) => ({ code, error: expect.stringContaining(text) });
const make = (path) => call("create_file", { path, text: "made\n" });

function elsewhere(stack) {
  const folder = join(stack.outside, "served");
  mkdirSync(folder);
  return folder;
}

test("the user approves one preview, once, and then replies, undoes, forks, merges and replays", async ({ stack }) => {
  const git = repository(stack);
  stack.model.script([make("made.txt"), say("Made."), say("Again.")]);
  const op = asUser(stack);
  const start = { task: "Make.", root: stack.dir, max_cost: "auto", max_steps: 9, worktree: true, id: "one" };
  const { id } = await op("start_run", start);
  const [{ call, digest }] = (await stack.outlast.runs.wait(id)).pending_approvals;
  expect(await op("get_inbox")).toMatchObject([{ id: "one" }]);
  expect(await op("list_runs", { status: "waiting,paused", limit: "1" })).toMatchObject([{ id }]);
  expect(await op("approve_call", { id, call, digest: "0" })).toEqual(refusal(409, "has changed"));
  const answers = await Promise.all([op("approve_call", { id, call, digest }), op("approve_call", { id, call })]);
  expect(answers.filter(({ code }) => code)).toEqual([refusal(409, "answered already")]);
  await stack.outlast.runs.wait(id);
  for (const meant of [{}, { call }, { digest }])
    expect(await op("deny_call", { id, ...meant })).toEqual(refusal(409, "answered already: it was approved"));

  expect(await op("get_diff", { id })).toMatchObject({
    files: [{ path: "made.txt" }],
    patch: expect.stringContaining("+made"),
  });
  expect(await op("undo_run", { id })).toMatchObject({ restored: ["made.txt"] });
  expect(await op("redo_run", { id })).toMatchObject({ restored: ["made.txt"] });
  const first = await op("get_run", { id });
  expect(first).toEqual(await stack.json("show", id));
  const next = await stack.outlast.runs.wait((await op("reply_to_run", { id, text: "More." })).id);
  expect(next).toMatchObject({ answer: "Again.", follows: id, roots: first.roots, limits: { max_steps: 9 } });

  const stranger = asUser(stack, { roots: [elsewhere(stack)] });
  expect(await stranger("start_run", { task: "Go.", root: [stack.dir] })).toEqual(refusal(403, "root must lie within"));
  expect(await stranger("reply_to_run", { id, text: "More." })).toEqual(refusal(403, "outside"));
  expect(await stranger("fork_run", { id })).toEqual(refusal(403, "outside"));
  expect(await op("fork_run", { id, to: join(stack.outside, "fork") })).toEqual(refusal(403, "to must lie within"));
  const fork = await stack.outlast.runs.wait((await op("fork_run", { id, at: 1, new_id: "two" })).id);
  expect(fork).toMatchObject({ id: "two", answer: "Made." });

  const { call: tool } = await overStdio(stack, "--write", "--model", "local/m");
  expect((await tool("get_diff", { id })).patch).toContain("+made");
  const replay = await tool("start_run", { task: "Make.", model: `replay/${id}`, more: { worktree: true } });
  expect(await stack.outlast.runs.wait(replay.id)).toMatchObject({ answer: "Made.", replay: { run: id } });
  expect(await stranger("merge_run", { id })).toMatchObject({ outcome: "fast_forward", into: "main" });
  expect(git("show", "main:made.txt")).toBe("made");
  expect(await op("get_run", { id: "nothing" })).toEqual(refusal(404, "There is no run"));
});

test("a run that the user resumes through a server keeps its own shell, and takes typed limits", async ({ stack }) => {
  const first = held(say("Cut off."));
  const printing = call("run_shell", { command: "echo is-$PROJECT" });
  stack.model.script([first]);
  const own = stack.outlast.withConfig({ env: { ...stack.env, PROJECT: "own" } });
  onTestFinished(() => own.close());
  const { id } = await own.runs.start("Print.", { model: "local/m", approve: "auto" });
  await first.reached;
  const op = asUser(stack, { roots: [elsewhere(stack)], env: { ...stack.env, PROJECT: "servers" } });
  expect(await op("pause_run", { id })).toMatchObject({ status: "paused" });
  await op("send_to_run", { id, text: "Go on." });
  stack.model.script([say("Cut off."), printing, ({ last }) => say(last)]);
  const resumed = await op("resume_run", { id, max_steps: "7", max_wall: "1h", context: "100000" });
  expect(resumed.limits).toMatchObject({ max_steps: 7, max_wall_ms: 3_600_000 });
  first.release();
  expect((await stack.outlast.runs.wait(id)).answer).toContain("is-own");
});

test("an ended run that is resumed through a server has its own programs, and no key for another address", async ({
  stack,
}) => {
  stack.model.script([
    call("give_up", { reason: "Later." }),
    call("run_shell", { command: "echo $PATH" }),
    ({ last }) => say(last),
  ]);
  const own = stack.outlast.withConfig({ env: { ...stack.env, PATH: `/own/bin:${stack.env.PATH}` } });
  onTestFinished(() => own.close());
  const { id } = await own.runs.start("Print.", { model: "local/m", approve: "auto" });
  await stack.reaches(id, "failed");
  await expect.poll(() => existsSync(join(stack.home, `state/environments/${id}.json`))).toBe(false);
  const op = asUser(stack, { roots: [elsewhere(stack)], env: { ...stack.env, OUTLAST_LOCAL_URL: undefined } });
  await op("resume_run", { id });
  expect((await stack.outlast.runs.wait(id)).answer).toContain("/own/bin:");

  const servers = { OPENAI_API_KEY: "key", ANTHROPIC_API_KEY: "key", VIRTUAL_ENV: "/servers" };
  const kept = { OPENAI_BASE_URL: stack.model.url };
  expect(withKeptVariables(servers, kept)).toEqual({ ...kept, ANTHROPIC_API_KEY: "key" });
});

test("every other kind of run starts and is read", async ({ stack }) => {
  repository(stack, { "questions.csv": "question,answer\nWhat?,42\n" });
  const scanned = project({ "ledger.py": LEDGER }).dir;
  const op = asUser(stack, { roots: [stack.dir, scanned] });
  const ended = async (name, args) => {
    const { id, error } = await op(name, args);
    expect(error).toBeUndefined();
    await stack.outlast.runs.wait(id);
    return op("get_run", { id });
  };
  const root = stack.dir;
  agents(stack, { "Add pears.": ["echo pears >> list.txt"] });
  const work = await ended("start_work", { text: "- Add pears.", gate: GATE, root });
  expect(work).toMatchObject({ status: "completed", children: [{ kind: "task" }, { children: [{ kind: "turn" }] }] });
  expect((await op("get_diff", { id: work.id })).patch).toContain("+pears");
  const until = { pattern: "until", subject: "Pass.", gate: "true", root };
  expect(await ended("start_pattern", until)).toMatchObject({ status: "completed" });
  expect(await op("start_pattern", { ...until, pattern: "check" })).toEqual(refusal(400, "check takes no gate"));
  const fleet = await ended("start_fleet", { question: "What?", fleet: "mock@local:42*2", strategy: "vote" });
  expect(fleet.rounds[0]).toMatchObject({ round: 1, agents: ["a0", "a1"], submissions: [{}, {}] });
  const sweep = { file: "questions.csv", fleet: "mock@local:42", strategy: ["single"] };
  const swept = await ended("start_sweep", sweep);
  expect(swept).toMatchObject({ cells: [{ accuracy: 1 }], children: [] });
  expect(await ended("extend_sweep", { id: swept.id, repeats: 2 })).toMatchObject({ cells: [{ n: 2 }] });
  expect(await ended("rescore_sweep", { id: swept.id, scorer: "exact" })).toMatchObject({ rescores: swept.id });

  stack.model.script([report("ledger.py", 2), DONE]);
  await ended("start_scan", { root: scanned, verify: false });
  const [{ fingerprint: id }] = await op("list_findings");
  expect(await op("dismiss_finding", { id })).toMatchObject({ state: "dismissed" });
  expect(await op("restore_finding", { id, root: scanned })).toMatchObject({ state: "open" });
  expect(await op("dismiss_finding", { id: "none" })).toEqual(refusal(404, "No finding"));
  const fix = await op("fix_finding", { id, gate: "true" });
  expect(await op("stop_run", { id: fix.id })).toMatchObject({ kind: "fix" });

  const name = "stretch";
  await op("add_schedule", { name, every: "1d", remind: "Stand up." });
  await ended("trigger_schedule", { name, ref: "refs/heads/main", id: 7, commits: [{ message: "\0" }] });
  await expect.poll(() => op("list_notes")).toMatchObject([{ text: "Stand up." }]);
  expect(await op("pause_schedule", { name })).toMatchObject({ status: "paused" });
  await op("remove_schedule", { name });
  expect(await op("trigger_schedule", { name })).toEqual(refusal(404, "There is no schedule"));
});

test("no value of any argument gives anything but a result or a known error", async ({ stack }) => {
  repository(stack, { "questions.csv": "question,answer\nWhat?,42\n" });
  stack.model.script([say("Done.")]);
  const op = asUser(stack);
  const { id } = await op("start_run", { task: "Go." });
  await stack.outlast.runs.wait(id);
  // Each is refused last of all, so that every option is read and nothing starts.
  const model = "script/missing.json";
  const usual = {
    ...{ id, model, task: "Go.", text: "Go.", name: "none", every: "1d", question: "?", fleet: model },
    ...{ pattern: "until", subject: "Go.", gate: "true", questions_file: "questions.csv", keys: [] },
  };
  const values = [
    "",
    " ",
    "\0",
    "\ud800",
    "-x",
    "a/b/..",
    "x".repeat(5000),
    "9".repeat(400),
    -1,
    0.5,
    2 ** 53 - 1,
    1e308,
  ];
  const faults: string[] = [];
  // An option that several operations share is read by the same code.
  const tried = new Set(["model", "fleet", "fleets"]);
  const isDue = (field) => /^(id|root|text)$/.test(field) || (!tried.has(field) && tried.add(field));
  for (const { name, input } of OPERATIONS) {
    const isNew = (field) => field === "id" && input.shape.id instanceof z.ZodOptional;
    const base = Object.fromEntries(Object.entries(usual).filter(([field]) => field in input.shape && !isNew(field)));
    for (const field of Object.keys(input.shape).filter(isDue))
      for (const value of [...values, ...values.slice(0, 8).map((each) => [each]), null, { "\0": 1 }]) {
        const { code, error } = await op(name, { ...base, [field]: value });
        if (code === 500) faults.push(`${name} ${field}=${JSON.stringify(value).slice(0, 20)}: ${error.slice(0, 150)}`);
      }
  }
  await removeSchedules(stack);
  expect(faults).toEqual([]);
  expect(await op("start_run", [])).toEqual(refusal(400, "JSON object"));
  expect(await op("start_run", { task: "Go.", max_cost: 1, max_cost_usd: 2 })).toEqual(refusal(400, "only one"));
});

test("a delegated sub-agent survives a crash, and its parent is told its answer once", async ({ stack }) => {
  const [leading, helping] = [held(say("Waiting.")), held(say("It is in list.txt."))];
  stack.model.script(({ system }) => (system.includes("# Your part") ? [helping] : [leading, ({ last }) => say(last)]));
  const { id } = await stack.outlast.runs.start("Lead.", { model: "local/m" });
  await leading.reached;
  const { call: tool } = await overStdio(stack, "--write");
  const child = await tool("delegate", { id, task: "Find it.", idempotency_key: "once" });
  await helping.reached;
  await stack.kill("worker");
  helping.release();
  await stack.outlast.runs.wait(child.id);
  leading.release();

  expect((await stack.outlast.runs.wait(id)).answer).toMatch(/Find it.*It is in list.txt/s);
  expect(await stack.events(id, "message")).toHaveLength(2);
  expect(await tool("delegate", { id, task: "Find it.", idempotency_key: "once" })).toMatchObject({ id: child.id });
  expect((await tool("get_run", { id })).children).toMatchObject([{ id: child.id, answer: "It is in list.txt." }]);
});

test("a run or a schedule keeps where a login is stored, and never its token", () => {
  const folders = { CODEX_HOME: "/logins/codex", COPILOT_HOME: "/logins/copilot" };
  expect(variablesToKeep({ ...folders, CODEX_API_KEY: "key", COPILOT_GITHUB_TOKEN: "token" })).toEqual(folders);
});
