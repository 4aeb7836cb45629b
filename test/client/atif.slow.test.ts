import { execFileSync, spawnSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test as base, expect } from "vitest";
import { PYTHON } from "../support/kernel.js";
import { call, httpError, MODELS, say, together } from "../support/model-server.js";
import { restoreReleasedHome } from "../support/released-home.js";
import { withService, withStack } from "../support/stack.js";

const NO_HARBOR = !process.env.CI && spawnSync(PYTHON, ["-c", "import harbor, pydantic"]).status !== 0;
const VALIDATE = `
import json, sys
from harbor.utils.trajectory_validator import TrajectoryValidator
validator = TrajectoryValidator()
print(json.dumps([[] if validator.validate(path) else validator.errors for path in sys.argv[1:]]))`;
// Joined here, so that no scanner takes this file for a leak.
const TOKEN = ["ghp", "Zq81kPw7Lm3Xv0Rt5Yb2Nc9Hd4Jf6Gs1Ae7U"].join("_");
const PNG = Buffer.from("89504e470d0a1a0a0000000d49484452", "hex");
const ANSWER = "Done \u009b2J \u202e é 🙂";
const usage = { input: 1000, output: 50, cached: 400 };

/** A conversation of a turn that delegates, a compaction, and a turn that falls back and is stopped with a call open. */
async function converse(stack) {
  const { runs } = stack.outlast;
  const done = async (starting) => runs.wait((await starting).id);
  stack.env.GITHUB_TOKEN = TOKEN;
  stack.writeFile("AGENTS.md", `Push with ${TOKEN}.`);
  stack.writeFile("a.txt", `Key: ${TOKEN}`);
  stack.writeFile("shot.png", PNG);
  const look = together(call("view_file", { path: "a.txt" }), call("view_file", { path: "missing.txt" }));
  const lead = [
    { ...look, text: "Looking.", thinking: "Read first.", usage },
    call("delegate_search", { questions: ["Help."] }),
    say(ANSWER),
  ];
  stack.model.script(({ messages }) => (messages[0].text === "Help." ? say("Helped.") : lead));
  const options = { model: MODELS.messages, attach: ["shot.png", "a.txt"] };
  const first = await done(runs.start("Lead.", options));
  expect(first, first.cause).toMatchObject({ status: "completed" });
  const request = stack.model.requests[0];

  stack.model.script(() => say("It was read."));
  const compaction = await done(runs.compact(first.id));
  const write = call("create_file", { path: "b.txt", text: "b" }, { thinking: "Write it." });
  stack.model.script(({ model }) => (model === "m" ? httpError(402) : write));
  const later = { resume: first.id, model: "local/m", fallbackModel: MODELS.responses, approve: "ask" };
  const last = await done(runs.start("Write.", later));
  const waiting = await stack.outlast.records.trajectory(last.id);
  await done(runs.stop(last.id));
  return { first, request, compaction, waiting, last: await runs.get(last.id) };
}

const test = base.extend({
  talk: [
    // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's dependencies from this pattern.
    ({}, use) =>
      withService((folder) =>
        withStack(folder, async (stack) => {
          const turns = await converse(stack);
          stack.model.script(() => say("Forked.", { thinking: "Again." }));
          const { id } = await stack.json("fork", turns.first.id, "Again.", "--model", "local/m");
          await use({ stack, ...turns, fork: await stack.outlast.runs.wait(id) });
        }),
      ),
    { scope: "file" },
  ],
  released: [
    // biome-ignore lint/correctness/noEmptyPattern: as above.
    ({}, use) =>
      withService((folder) =>
        withStack(folder, async (stack) => {
          await restoreReleasedHome(stack, "0.1.0");
          await use(stack);
        }),
      ),
    { scope: "file" },
  ],
});

const withAllUnder = (trajectory) => [trajectory, ...(trajectory.subagent_trajectories ?? []).flatMap(withAllUnder)];
const resultsOf = ({ steps }) => steps.flatMap(({ observation }) => observation?.results ?? []);
const outline = ({ steps }) => steps.map(({ source, extra }) => `${source} ${extra.event}`).join(", ");

test("a turn is printed as the model saw it, with its sub-agent and no credential", async ({ talk }) => {
  const { stack, first, request } = talk;
  const { stdout } = await stack.cli("export", first.id, "--format", "atif");
  expect(stdout).not.toContain(TOKEN);
  expect(stdout).not.toMatch(/[\u009b\u202e]/);
  const trajectory = JSON.parse(stdout);
  expect(trajectory).toEqual(await stack.outlast.records.trajectory(first.id));
  expect(outline(trajectory)).toBe("system briefed, user message, agent reply, agent reply, agent reply");

  const [system, task, look, delegate, answer] = trajectory.steps;
  expect(system.message).toContain("Push with [GITHUB_TOKEN].");
  expect(trajectory.agent.tool_definitions.map((tool) => tool.function.name)).toEqual(request.tools);
  expect(task.message.map(({ text }) => text)).toEqual([
    expect.stringMatching(/^Lead\.\n\n<workspace>/),
    "[attached: shot.png]",
    "[attached: a.txt]\nKey: [GITHUB_TOKEN]",
  ]);
  const [reply] = await stack.events(first.id, "reply");
  expect(look).toMatchObject({
    message: "Looking.",
    model_name: MODELS.messages,
    reasoning_content: "Read first.",
    tool_calls: [{ function_name: "view_file", arguments: { path: "a.txt" } }, { arguments: { path: "missing.txt" } }],
    metrics: { prompt_tokens: 1000, completion_tokens: 50, cached_tokens: 400, cost_usd: reply.usage.cost_usd },
  });
  expect(look.observation.results).toMatchObject([
    { source_call_id: `${first.id}:1.1`, content: expect.stringContaining("Key: ["), extra: { is_error: false } },
    { source_call_id: `${first.id}:1.2`, content: expect.stringMatching(/^ERROR/), extra: { is_error: true } },
  ]);
  const child = { trajectory_id: `${first.id}/1` };
  expect(delegate.observation.results).toMatchObject([{ subagent_trajectory_ref: [child] }]);
  expect(trajectory.subagent_trajectories).toMatchObject([{ ...child, extra: { answer: "Helped." } }]);
  expect(answer.message).toBe(ANSWER);
  expect(trajectory.final_metrics).toMatchObject({ total_prompt_tokens: 1200, total_completion_tokens: 90 });
  const { usage: total } = await stack.outlast.records.tree(first.id);
  expect(total.cost_usd).toBeGreaterThan(0);
  expect(trajectory.final_metrics.total_cost_usd).toBeCloseTo(total.cost_usd, 9);
});

test("a conversation has its earlier turns, its compaction, a takeover and an open call", async ({ talk }) => {
  const { stack, waiting, last } = talk;
  const trajectory = await stack.outlast.records.trajectory(last.id);
  const { steps, final_metrics } = trajectory;
  expect(steps.filter(({ source }) => source === "user")).toHaveLength(2);
  expect(steps.some((step) => step.is_copied_context)).toBe(false);
  const compacted = steps.find(({ extra }) => extra.context_management);
  expect(compacted.observation.results[0].content).toContain("It was read.");
  expect(outline(trajectory)).toMatch(/compacted, .*user message, system configured, (system briefed, )?agent reply$/);
  expect(steps.at(-1)).toMatchObject({ model_name: MODELS.responses, reasoning_content: "Write it." });
  expect(waiting.steps.at(-1)).toMatchObject({ tool_calls: [{ function_name: "create_file" }] });
  expect(waiting.steps.at(-1).observation).toBeUndefined();
  expect(resultsOf(trajectory).at(-1).content).toContain("The run was stopped.");
  expect(trajectory.extra.status).toBe("stopped");
  expect(final_metrics).toMatchObject({ total_prompt_tokens: 1400, extra: { other_calls: [{ prompt_tokens: 100 }] } });
});

test("a fork's source is copied context, which is not counted again", async ({ talk: { stack, fork } }) => {
  const { steps, final_metrics } = await stack.outlast.records.trajectory(fork.id);
  const replies = steps.filter(({ source }) => source === "agent");
  expect(replies.map((step) => [Boolean(step.is_copied_context), Boolean(step.metrics)])).toEqual([
    ...Array(3).fill([true, false]),
    [false, true],
  ]);
  expect(replies.at(-1).reasoning_content).toBe("Again.");
  expect(final_metrics.total_prompt_tokens).toBe(100);
});

test("each kind of run from a release embeds all under it, and a sweep names a turn", async ({ released }) => {
  const { records } = released.outlast;
  for (const id of ["parent", "until", "missed", "voted", "debate", "scanned", "beat-1"]) {
    const all = withAllUnder(await records.trajectory(id));
    const below = (await records.children(id)).map((run) => run.id);
    expect(all.map((each) => each.trajectory_id).sort()).toEqual([id, ...below].sort());
    const named = all.flatMap(resultsOf).flatMap((result) => result.subagent_trajectory_ref ?? []);
    expect(named.map((ref) => ref.trajectory_id).sort()).toEqual(below.sort());
    const tokens = all.reduce((sum, { final_metrics }) => sum + final_metrics.total_prompt_tokens, 0);
    expect(tokens).toBe((await records.tree(id)).usage.input_tokens);
  }
  const refusal = await records.export("sweep", "out", { format: "atif" }).catch(({ message }) => message);
  expect((await records.trajectory(refusal.match(/a turn, such as (\S+)\.$/)[1])).extra.kind).toBe("turn");
  expect((await records.export("talk", "out")).files).toHaveLength(3);
  await expect(records.export("talk", "out", { format: "csv" })).rejects.toThrow('must be atif, not "csv"');
  expect(await released.cli("export", "talk")).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("--out") });
});

test.skipIf(NO_HARBOR)("Harbor's validator takes each export, and no broken one", async ({ talk, released }) => {
  const { stack, first, compaction, waiting, last, fork } = talk;
  const { files } = await stack.json("export", last.id, "--format", "atif", "--out", "out");
  const written = stack.path("out/trajectory.json");
  expect(files).toContain(written);
  expect(stack.readFile("out/trajectory.json")).toMatch(/"path": "attachments\/\w+\/shot\.png"/);

  const old = (await released.outlast.runs.list()).filter(({ kind }) => kind !== "sweep");
  const good = await Promise.all([
    ...[first, compaction, last, fork].map(({ id }) => stack.outlast.records.trajectory(id)),
    waiting,
    ...old.map(({ id }) => released.outlast.records.trajectory(id)),
  ]);
  expect(good.length).toBeGreaterThan(15);
  const broken = structuredClone(good[0]);
  broken.steps[2].tool_calls.pop();
  const paths = [...good, broken].map((trajectory, index) => {
    const path = join(stack.outside, `${index}.json`);
    writeFileSync(path, JSON.stringify(trajectory));
    return path;
  });
  const errors = JSON.parse(execFileSync(PYTHON, ["-c", VALIDATE, written, ...paths], { encoding: "utf8" }));
  expect(errors).toEqual([...Array(good.length + 1).fill([]), [expect.stringContaining("source_call_id")]]);
});
