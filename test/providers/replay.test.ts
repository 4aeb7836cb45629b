import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { firstDifference } from "../../dist/activities/turn/replay/compare.js";
import { handleOf } from "../../dist/lib/engine/index.js";
import { call, held, httpError, MODELS, say, together } from "../support/model-server.js";
import { test } from "../support/pooled-stack.js";

const AUTO = ["--approve", "auto"];
const NOTES = "one\ntimeout: 5s\n";

/** Another folder for the project, and a user who has no key. */
function copyOf(stack, name, notes = NOTES) {
  const cwd = join(stack.outside, name);
  mkdirSync(cwd);
  writeFileSync(join(cwd, "notes.txt"), notes);
  return { cwd, env: { ANTHROPIC_API_KEY: "" } };
}

async function record(stack, task, options = {}) {
  stack.writeFile("notes.txt", NOTES);
  const { id } = await stack.outlast.runs.start(task, { model: MODELS.messages, approve: "auto", ...options });
  return stack.outlast.runs.wait(id);
}

test("a replay makes the same files in another folder for nothing, and says where a file differs", async ({
  stack,
}) => {
  const id = "replayed.v1-a";
  stack.model.script([
    call("run_shell", { command: "pwd; echo took $RANDOM.$RANDOM ms" }),
    together(call("grep", { pattern: "^/", path: handleOf(id, "1.1") }), call("view_file", { path: "notes.txt" })),
    call("create_file", { path: stack.path("out.txt"), text: "made\n" }),
    call("run_shell_bg", { command: "sleep 600" }),
    ({ last }) => call("shell_stop", { run_id: /cmd_\w+/.exec(last)[0] }),
    say("Made it."),
  ]);
  expect((await record(stack, "Make it", { id })).usage.cost_usd).toBeGreaterThan(0);
  expect((await stack.events(id, "result")).filter(({ error }) => error)).toEqual([]);
  const requests = stack.model.requests.length;

  const same = copyOf(stack, "project-copy");
  const flags = ["--model", "replay/replayed.v1", ...AUTO];
  const run = await stack.json("run", "Make it", ...flags, "--max-cost", "0.01", same);
  expect(run).toMatchObject({ status: "completed", answer: "Made it.", replay: { run: id, departed: null } });
  expect(run.usage).toMatchObject({ cost_usd: 0, input_tokens: 0 });
  expect(readFileSync(join(same.cwd, "out.txt"), "utf8")).toBe("made\n");

  const changed = copyOf(stack, "changed", "one\ntimeout: 9s\n");
  const { stderr } = await stack.cli("run", "Make it", ...flags, "--id", "replayed-changed", changed);
  expect(stderr.match(/departs from the recording.*/g)).toEqual([expect.stringContaining("step 2 (view_file")]);
  expect((await stack.outlast.runs.get("replayed-changed")).replay.departed).toMatchObject({
    step: 2,
    call: "2.2",
    tool: "view_file",
    expected: expect.stringMatching(/^[^\n]*timeout: 5s$/),
    actual: expect.stringMatching(/^[^\n]*timeout: 9s$/),
  });
  expect(stack.model.requests).toHaveLength(requests);
});

test("a replay fails past the end, waits for approval, and says that its recording is gone", async ({ stack }) => {
  const { runs } = stack.outlast;
  stack.model.script([call("create_file", { path: "out.txt", text: "made\n" }), say("Made it.")]);
  const { id } = await record(stack, "Make it", { maxSteps: 1 });

  const roots = (name) => [copyOf(stack, name).cwd];
  const short = await runs.start("Make that", { model: "replay/last", approve: "auto", roots: roots("short") });
  expect(await runs.wait(short.id)).toMatchObject({
    status: "failed",
    cause: expect.stringContaining(`past the end of the recording: ${id} has 1 step`),
    replay: { run: id, departed: { step: 0, tool: null, expected: "Make it", actual: "Make that" } },
  });
  await runs.resume(short.id, { model: MODELS.messages });
  expect(await runs.wait(short.id)).toMatchObject({ status: "completed", answer: "Made it." });

  const asking = await runs.start("Make it", { model: `replay/${id}`, approve: "ask", roots: roots("asking") });
  await stack.reaches(asking.id, "waiting");
  await expect(runs.start("Again", { model: `replay/${asking.id}` })).rejects.toThrow("it is still waiting");
  expect((await stack.cli("rm", id)).exitCode).toBe(0);
  await runs.approve(asking.id);
  expect((await stack.reaches(asking.id, "failed")).cause).toContain(`The recording ${id} has been removed`);

  await expect(runs.start("Again", { model: `replay/${id}` })).rejects.toThrow(`no run ${id}`);
  await expect(runs.start("Again", { resume: asking.id })).rejects.toThrow("can only be the --model of a new");
  stack.model.script([httpError(400)]);
  await record(stack, "Fail");
  await expect(runs.start("Again", { model: "replay/last" })).rejects.toThrow("it has no replies");
});

test("sub-agents play the recording's children, and a compaction derails nothing", async ({ stack }) => {
  const { runs } = stack.outlast;
  const id = "replayed-parent";
  const child = [call("view_file", { path: "notes.txt" }), say("It says one.")];
  const parent = [
    call("delegate_async", { question: "Read the notes" }),
    call("delegate_result", { run_id: `${id}/1`, wait: true }),
    call("create_file", { path: "asked", text: "" }),
    say("Asked."),
  ];
  stack.model.script(({ tools, messages, position }) => {
    if (tools.length === 0) return say("A summary.");
    return messages[0].text.startsWith("Read the notes") ? child[position] : parent.shift();
  });
  stack.writeFile("notes.txt", NOTES);
  await runs.start("Ask", { id, model: MODELS.messages, approve: "ask" });
  await stack.reaches(id, "waiting");
  await runs.compact(id);
  await runs.approve(id);
  expect((await runs.wait(id)).answer).toBe("Asked.");
  expect(await stack.events(id, "compacted")).toMatchObject([{ text: expect.stringContaining("A summary.") }]);

  const run = await stack.json("run", "Ask", "--model", `replay/${id}`, ...AUTO, copyOf(stack, "same"));
  expect(run).toMatchObject({ status: "completed", answer: "Asked.", replay: { departed: null } });
  expect((await runs.get(`${run.id}/1`)).answer).toBe("It says one.");

  const roots = [copyOf(stack, "changed", "two\n").cwd];
  const other = await runs.start("Ask", { model: `replay/${id}`, approve: "auto", roots });
  expect((await runs.wait(other.id)).replay.departed).toMatchObject({ run: `${other.id}/1`, step: 1 });
  const alone = await runs.start("Read the notes", { model: `replay/${id}/1` });
  expect(await runs.wait(alone.id)).toMatchObject({ answer: "It says one.", replay: { departed: null } });
});

test("a recording that went on after an answer is played to its end", async ({ stack }) => {
  const { runs } = stack.outlast;
  const first = held(say("First."));
  stack.model.script([first, say("Second.")]);
  const { id } = await runs.start("Answer", { model: MODELS.messages });
  await first.reached;
  await runs.send(id, "And then?");
  first.release();
  await runs.wait(id);
  const replay = await runs.start("Answer", { model: `replay/${id}` });
  expect(await runs.wait(replay.id)).toMatchObject({ answer: "Second.", steps: 2 });
});

test("an until plays each attempt, and reports a gate that passes early", async ({ stack }) => {
  const append = call("run_shell", { command: "echo more >> notes.txt" });
  stack.model.script([append, say("Once."), append, say("Twice.")]);
  stack.writeFile("notes.txt", NOTES);
  const until = [
    "until",
    "Grow it",
    "--gate",
    "test $(cat *.txt | wc -l) -ge 4",
    ...AUTO,
    "--sandbox",
    "process",
    "--model",
  ];
  const { id, iterations } = await stack.json(...until, MODELS.messages);
  expect(iterations).toBe(2);

  const run = await stack.json(...until, `replay/${id}`, copyOf(stack, "same"));
  expect(run).toMatchObject({ achieved: true, iterations: 2, replay: { departed: null } });
  const early = await stack.cli(...until, `replay/${id}`, copyOf(stack, "early", `${NOTES}three\n`));
  expect(early.stderr).toMatch(/departs from the recording at the gate:\s+- red\s+\+ green/);
  await expect(stack.outlast.runs.start("Grow it", { model: `replay/${id}` })).rejects.toThrow("`outlast until`");
});

test.for([
  ["/a/app/x.js ran in 1.52s", "/a/app-2/x.js ran in 903ms", false],
  ["# duration_ms 41.2\nStart at 09:10:11", "# duration_ms 7\nStart at 10:00:59", false],
  ["Started old/1 and cmd_0a1b2c3d.", "Started new/1 and cmd_99887766.", false],
  ["3 passed in 1s", "2 passed in 1s", true],
  ["/a/apple", "/a/app-2le", true],
  ["same", "same\nand more", true],
])("%j against %j is a departure: %s", ([expected, actual, differs]) => {
  const incidentals = { ids: ["old", "new"], roots: [["/a/app"], ["/a/app-2"]], hasTimes: true };
  expect(firstDifference(expected, actual, incidentals) !== undefined).toBe(differs);
});
