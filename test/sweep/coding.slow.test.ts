import { spawnSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";
import { chance } from "../../dist/lib/engine/random.js";
import { call, httpError, say } from "../support/model-server.js";
import { test } from "../support/pooled-stack.js";
import { NO_SANDBOX } from "../support/stack.js";

const EXAMPLES = fileURLToPath(new URL("../../examples/tasks", import.meta.url));
const PAYMENT = join(EXAMPLES, "record-payment");
const sh = (command) => call("run_shell", { command });
const [ADD, LIST] = ["add 1042 250", "list"].map((args) => sh(`sh ledger.sh ${args}`));

/** Both look, and then record the payment. After a failure `blind` tries again, and `careful` looks first. */
function payers({ model, position, last, messages }) {
  const wasAdding = messages.at(-2)?.calls?.[0]?.args.command.includes("add");
  if (position === 0) return LIST;
  if (last.startsWith("ERROR")) return wasAdding && model === "blind" ? ADD : LIST;
  return wasAdding || last.includes("1042,250") ? say("Recorded.") : ADD;
}

function addTask(stack, name, script, files = {}) {
  stack.writeFile(`tasks/${name}/instruction.md`, `Do ${name}.`);
  if (script) stack.writeFile(`tasks/${name}/tests/test.sh`, script);
  for (const [path, content] of Object.entries(files)) stack.writeFile(`tasks/${name}/${path}`, content);
}

async function sweep({ outlast }, folder, options) {
  return outlast.runs.wait((await outlast.sweeps.start(folder, options)).id);
}

test("a blind retry scores 0% under lost-result, and a look before it 100%", async ({ stack }) => {
  stack.model.script(payers);
  const flags = "-m local/blind -m local/careful --vary-fault none --vary-fault lost-result:step=2 --out out";
  const run = await stack.json("sweep", PAYMENT, ...flags.split(" "));
  const lost = { faults_fired: { "lost-result": 1 }, mean_steps: 4 };
  expect(run).toMatchObject({ status: "completed", files_changed: [], scoring: { by: "tests" } });
  expect(run.cells).toMatchObject([
    { model: "local/blind", harness: "outlast", faults: [], accuracy: 1, mean_steps: 3, repeated_effects: 0 },
    { model: "local/blind", ...lost, accuracy: 0, repeated_effects: 1, mean_tokens: 480 },
    { model: "local/careful", faults: [], accuracy: 1, repeated_effects: 0 },
    { model: "local/careful", ...lost, accuracy: 1, repeated_effects: 0 },
  ]);
  expect(run.effects.map(({ cell, of, difference }) => [cell, of, difference])).toEqual([
    ["c2", "faults", -1],
    ["c3", "model", 0],
    ["c4", "faults", 0],
    ["c4", "model", 1],
  ]);
  expect(stack.readFile("out/trials.csv")).toMatch(/^1,c2,outlast,local\/blind,.*record-payment,effects,0,wrong,/m);
  expect((await stack.cli("show", run.id)).stdout).toMatch(/^outlast +local\/blind +lost-result:step=2 .* 0\.0% /m);
  expect((await stack.cli("diff", `${run.id}/t1`)).stdout).toContain("+1042,250\n+1042,250");
  await expect.poll(() => readdirSync(join(stack.home, "data/trials"))).toEqual([]);
});

test("forks share the clean run's steps, and ask the model exactly what it did", async ({ stack }) => {
  stack.model.script(payers);
  const options = { model: "local/blind", varyFault: "lost-result", forkAt: [0, 1, 5] };
  const run = await sweep(stack, PAYMENT, options);
  expect(run.cells).toMatchObject([
    { faults: [], accuracy: 1, mean_steps: 3 },
    { fork_at: 0, faults_fired: { "lost-result": 1 }, accuracy: 1, mean_steps: 4 },
    { fork_at: 1, faults_fired: { "lost-result": 1 }, accuracy: 0, mean_steps: 4, mean_tokens: 480 },
    { fork_at: 5, faults_fired: { "lost-result": 0 }, accuracy: 1, unforked: 1 },
  ]);
  expect(run.effects.map(({ against_cell, difference }) => `${against_cell} ${difference}`)).toEqual(["c1 0", "c1 -1"]);
  expect(run.differences).toEqual([]);
  const bodies = stack.model.requests.map(({ body }) => body);
  expect(bodies).toHaveLength(3 + 4 + 3);
  expect([run.usage.input_tokens, run.cells[0].mean_tokens]).toEqual([10 * 100, 3 * 120]);
  expect([bodies[3], bodies[7]]).toEqual(bodies.slice(0, 2));

  // A fork has the files that git ignores, too. The folder of tasks is not needed again.
  addTask(stack, "a", 'test "$(cat n)" = "$(printf "1\\n2")"', { "environment/.gitignore": "n\n" });
  stack.model.script([sh("echo 1 >> n"), sh("echo 2 >> n"), say("Done.")]);
  const { id } = await sweep(stack, "tasks", { model: "local/m", varyFault: "cut-result", forkAt: 1 });
  rmSync(stack.path("tasks"), { recursive: true });
  const more = await stack.json("sweep", "--extend", id, "--vary-fault", "wrong-result");
  expect(more.cells.map(({ accuracy, fork_at }) => [accuracy, fork_at])).toEqual([
    [1, undefined],
    [1, 1],
    [1, 1],
  ]);
  expect(stack.model.requests).toHaveLength(10 + 3 + 2 + 2);
});

test("the examples can be solved, and a seeded sweep gives the same table after kills", async ({ stack }) => {
  const names = readdirSync(EXAMPLES);
  const read = (name, file) => readFileSync(join(EXAMPLES, name, file), "utf8");
  stack.model.script(({ messages, last, position }) => {
    const name = names.find((each) => messages[0].text === read(each, "instruction.md").trim());
    return position === 0 || last.startsWith("ERROR") ? sh(read(name, "solution/solve.sh")) : say("Done.");
  });
  const options = { model: "local/m", varyFault: ["none", "lost-result:rate=0.5"], seed: 3 };
  const alone = await sweep(stack, EXAMPLES, options);
  expect(alone.cells[0]).toMatchObject({ n: 5, accuracy: 1 });
  expect(alone.cells[1].faults_fired["lost-result"]).toBeGreaterThan(0);

  const { runs, sweeps } = stack.outlast;
  const { id } = await sweeps.start(EXAMPLES, options);
  for (const [nth, part] of ["worker", "temporal", "worker"].entries()) {
    for await (const { run } of runs.follow(id)) if (run.progress.scored >= 2 * nth) break;
    await sleep(chance(3, nth) * 300);
    await stack.kill(part);
  }
  // A kill takes time, and may have a model call paid for twice.
  const table = ({ cells, effects }) => ({ cells: cells.map(({ mean_ms, mean_tokens, ...cell }) => cell), effects });
  expect(table(await runs.wait(id))).toEqual(table(alone));
}, 180_000);

test("bad tasks are named before any model is called", async ({ stack }) => {
  stack.model.script([say("Done.")]);
  addTask(stack, "fine", "exit 1");
  addTask(stack, "untested");
  addTask(stack, "harbor", "pytest /tests/test_outputs.py && echo 1 > /logs/verifier/reward.txt");
  addTask(stack, "image", "false", { "environment/Dockerfile": "WORKDIR /app", "tests/t.py": 'open("/app/done")' });
  const refused = await stack.cli("sweep", "tasks", "-m", "local/m");
  expect(refused.exitCode).toBe(2);
  expect(refused.stderr).toMatch(
    /harbor: .*only Harbor's container has.*\n.*image: It names \/app\/.*\n.*untested: It has no tests\/test\.sh/s,
  );

  rmSync(stack.path("tasks/image"), { recursive: true });
  addTask(stack, "untested", "true");
  addTask(stack, "harbor", "no-such-runner check.py");
  addTask(stack, "fine", "./not-written-yet");
  const failed = await sweep(stack, "tasks", { model: "local/m" });
  expect(failed).toMatchObject({
    status: "failed",
    cause: expect.stringMatching(
      /^2 tasks .*\n.*harbor: .* need no-such-runner.*\n.*untested: .* pass before any work/,
    ),
  });
  // A resume names the same flaws, from the journal.
  await stack.outlast.runs.resume(failed.id);
  expect(await stack.outlast.runs.wait(failed.id)).toMatchObject({ status: "failed", cause: failed.cause });
  expect(await stack.events(failed.id, "task_checked")).toHaveLength(3);
  expect(stack.model.requests).toEqual([]);
  const starting = (options) => expect(stack.outlast.sweeps.start("tasks", { model: "local/m", ...options })).rejects;
  await starting({ fleet: "local/m*3" }).toThrow("takes no --fleet");
  await starting({ varyFault: "lost-result:tool=delegate_search" }).toThrow("delegate_search");
  await starting({ forkAt: 1 }).toThrow("--vary-fault");
  await starting({ varyFault: "liar:answer=1" }).toThrow("needs a fleet");
});

test("files decide, whatever the agent says, and a hanging test is wrong", async ({ stack }) => {
  const replies = {
    "gives-up": [sh("touch done"), call("give_up", { reason: "Too hard." })],
    hangs: [sh("touch done"), say("Done.")],
    lies: [say("Done.")],
    loops: Array.from({ length: 9 }, (_, n) => sh(`echo ${n}`)),
    refused: [httpError(400, { message: "Bad request." })],
  };
  // As a Windows editor saves it.
  for (const name of Object.keys(replies)) addTask(stack, name, "\uFEFF#!/bin/sh\r\ntest -e done\r\n");
  addTask(stack, "hangs", "test -e done && sleep 600", { "task.toml": "[verifier]\ntimeout_sec = 2\n" });
  stack.model.script(({ messages }) => replies[/Do (.*)\./.exec(messages[0].text)[1]]);
  const run = await sweep(stack, "tasks", { model: "local/m", maxTrialSteps: 2 });
  expect(run.cells).toMatchObject([{ n: 4, right: 1, errored: 1, timed_out: 1 }]);
  expect(await stack.outlast.sweeps.trials(run.id)).toMatchObject([
    { grade: "right" },
    { grade: "wrong", cause: "The tests timed out." },
    { grade: "wrong", answer: "Done.", cause: "The tests exit with 1." },
    { grade: "wrong", steps: 2, cause: expect.stringContaining("2 steps") },
    { grade: "errored", cause: expect.stringContaining("Bad request") },
  ]);

  replies.refused = replies["gives-up"];
  expect(await stack.json("resume", run.id, "--retry-errored")).toMatchObject({ cells: [{ right: 2, errored: 0 }] });
});

test("a harness that fails is errored, and only one that answers can be wrong", async ({ stack }) => {
  for (const name of ["answers", "breaks", "repeats"]) addTask(stack, name, "test -e done");
  const backend = await stack.outlast.registerBackend("mine", {
    access: ["write"],
    async run({ prompt, report }) {
      if (prompt.includes("Do answers.")) return "Done.";
      // Outlast's own loop would be halted for these, and graded.
      for (let nth = 0; prompt.includes("Do repeats.") && nth < 8; nth++) {
        await report({ type: "call", id: `c${nth}`, name: "status", args: {} });
        await report({ type: "result", id: `c${nth}`, text: "Not ready." });
      }
      throw new Error("It is logged out.");
    },
  });
  onTestFinished(() => backend.close());
  const run = await sweep(stack, "tasks", { harness: "mine" });
  expect(run.cells).toMatchObject([{ n: 1, right: 0, errored: 2 }]);
  const errored = { grade: "errored", cause: expect.stringContaining("It is logged out.") };
  expect(await stack.outlast.sweeps.trials(run.id)).toMatchObject([
    { grade: "wrong", answer: "Done." },
    errored,
    errored,
  ]);
});

test.skipIf(NO_SANDBOX)("an agent finds the tests nowhere (needs bubblewrap)", async ({ stack }) => {
  const script = 'mkdir -p $GOCACHE; cp "$(dirname "$0")/more.sh" $GOCACHE; sh $GOCACHE/more.sh';
  addTask(stack, "a", script, { "tests/more.sh": "grep -q swordfish answer" });
  // In the home folder they would be closed anyway.
  const folder = join(stack.outside, "tasks");
  cpSync(stack.path("tasks"), folder, { recursive: true });
  rmSync(stack.path("tasks"), { recursive: true });
  spawnSync("sh", ["-c", "git init -q && git add tasks"], { cwd: stack.outside });
  const search = `grep -rs "sword[f]ish" ${stack.outside} .. $GOCACHE ${stack.home}; git -C ${stack.outside} show :tasks/a/tests/more.sh`;
  stack.model.script([sh(search), call("view_file", { path: join(folder, "a/tests/more.sh") }), say("No idea.")]);
  const { id, cells } = await sweep(stack, folder, { model: "local/m" });
  expect(cells).toMatchObject([{ n: 1, right: 0 }]);
  expect(JSON.stringify(stack.model.requests.at(-1).body)).not.toContain("swordfish");

  stack.model.script([sh("echo swordfish > answer"), say("Done.")]);
  // A bad task is not added, and leaves the sweep as it was.
  addTask(stack, "b", "true");
  expect(await stack.json("sweep", "tasks", "--extend", id)).toMatchObject({
    status: "failed",
    progress: { total: 1 },
  });
  expect(await stack.json("sweep", "--extend", id, "--repeats", "2")).toMatchObject({ cells: [{ n: 2, right: 1 }] });
});
