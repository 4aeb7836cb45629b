// What `outlast work` costs beyond its model's and its gate's time. BENCH_SCALE=0.2 tries one wave of tasks.
// The tasks are independent, and their ten model calls include three edits and a command. The ideal time has no gate
// wait for another. But gates run one at a time and a task keeps its slot until it lands, so with no overhead at all
// the run would take 61 s, not the ideal 55. The rest is mostly git, starting sandboxes and a busy worker thread.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { call, say } from "../test/support/model-server.js";
import { seconds } from "./bench.js";

const TASKS = Math.ceil(30 * Number(process.env.BENCH_SCALE || 1));
const STEPS = 10;
const PARALLEL = 6;
const STEP_SECONDS = 1;
const GATE_SECONDS = 1;

/** Five reads, three edits, a command and the report. */
function replyTo({ position, messages }) {
  const path = `${/^\w+/.exec(messages[0].text)}.txt`;
  const read = call("view_file", { path });
  const edit = (from) => call("replace_text", { path, edits: [{ oldText: `v${from}`, newText: `v${from + 1}` }] });
  const opening = [call("ls"), call("view_file", { path: "README.md" }), call("create_file", { path, text: "v1\n" })];
  return [...opening, read, edit(1), read, edit(2), call("run_shell", { command: `cat ${path}` }), read][position];
}

export default async function (bench) {
  const { model, outlast, dir, env } = bench;
  const git = async (...args) => (await execa("git", args, { cwd: dir, env, extendEnv: false })).stdout;
  writeFileSync(join(dir, "README.md"), "A project.\n");
  await git("init", "-q");
  await git("add", "-A");
  await git("-c", "user.name=Bench", "-c", "user.email=bench@example.com", "commit", "-qm", "Begin");
  // The service's start, and the worker's first load of the provider's SDK, are not the run's.
  model.script([say("Ready.")]);
  await outlast.runs.wait((await outlast.runs.start("Ready?")).id);

  let calls = 0;
  model.script((request) => {
    calls += 1;
    return sleep(STEP_SECONDS * 1000, replyTo(request) ?? say("Done."));
  });
  const tasks = Array.from({ length: TASKS }, (_, n) => ({ id: `t${n}`, task: `t${n} needs a file.` }));
  let run;
  const taken = await seconds(async () => {
    const { id } = await outlast.work.start({ tasks, gate: `sleep ${GATE_SECONDS}`, parallel: PARALLEL });
    run = await outlast.runs.wait(id);
  });
  assert.equal(run.status, "completed", run.cause);
  assert.equal(calls, TASKS * STEPS, "The model was not called once a step.");
  assert.equal((await git("grep", "-l", "v3", run.branch)).split("\n").length, TASKS);

  // As if no gate ever waited for another.
  const ideal = Math.ceil(TASKS / PARALLEL) * (STEPS * STEP_SECONDS + GATE_SECONDS);
  bench.report(`${TASKS} tasks of ${STEPS} steps, ${PARALLEL} at once`, taken, "s");
  bench.report(`that over the ideal time of ${ideal} s`, taken / ideal, "×", { most: 1.3 });
  await reportPhases(bench, run);
}

/** The mean time of a task in each phase. */
async function reportPhases(bench, { tasks }) {
  const totals = new Map();
  for (const { run } of tasks) {
    let [phase, since] = ["checkout"];
    for await (const { type, at, changes } of bench.outlast.runs.events(run)) {
      if (since) totals.set(phase, (totals.get(phase) ?? 0) + at - since);
      since = at;
      if (type === "task_moved") phase = changes.phase ?? phase;
    }
  }
  for (const [phase, total] of totals) bench.report(`  a task's ${phase}`, total / tasks.length, "ms");
}
