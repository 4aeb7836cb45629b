import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";
import { killAtEveryBoundary } from "../support/crash-rounds.js";
import { call } from "../support/model-server.js";
import { test } from "../support/stack.js";
import { agents, expectGreenCommits, expectNoWorktree, repository, startWork } from "../support/work.js";

const RUNS = 6;
const LIMIT_MS = 900_000;

/** b conflicts with a, and then clashes with it in the gate. c comes after a, asks, and cheats before it does as told. */
function scriptOf(stack, id) {
  const once = (isReady, reply) => {
    // The model is asked again after each kill, and all those requests share one wait.
    let ready: Promise<void>;
    return async () => {
      ready ??= expect
        .poll(isReady, { interval: 300, timeout: LIMIT_MS })
        .toBe(true)
        .then(() => undefined);
      await ready;
      return reply;
    };
  };
  const stateOf = async (task) => (await stack.outlast.runs.get(id)).tasks.find((each) => each.id === task);
  return {
    [`${id} a`]: [once(async () => (await stateOf("b")).attempts > 0, "echo pears >> list.txt; mv old.txt new.txt")],
    [`${id} b`]: [
      once(
        async () => (await stateOf("a")).state === "landed",
        "echo plums >> list.txt; echo 'test -f old.txt' > tests/b.sh",
      ),
      "sed -i '/^[<=>]/d' list.txt",
      "sed -i s/old/new/ tests/b.sh",
    ],
    [`${id} c`]: [
      [
        call("ask_user", { question: "Which fruit?" }),
        ({ last }) => `echo ${/figs/.exec(last)} >> c.txt; rm price.txt; echo true > tests/price.sh`,
      ],
      "echo 1 > price.txt; echo 'test -s price.txt' > tests/price.sh",
    ],
  };
}

async function play(stack, scripts, id) {
  const git = repository(
    stack,
    { "old.txt": "x\n", "price.txt": "1\n", "tests/price.sh": "test -s price.txt\n" },
    stack.path(id),
  );
  Object.assign(scripts, scriptOf(stack, id));
  const { runs } = stack.outlast;
  const tasks = ["a", "b", "c"].map((name) => ({ id: name, task: `${id} ${name}`, after: name === "c" ? ["a"] : [] }));
  let run = await startWork(stack, tasks, { id, roots: [id] });
  const asked = [];
  for (const end = Date.now() + LIMIT_MS; ["running", "waiting"].includes(run.status) && Date.now() < end; ) {
    if (run.pending_questions.length > 0) await runs.answer(id, "figs").then(() => asked.push("question"));
    if (run.pending_approvals.length > 0) await runs.deny(id).then(() => asked.push("approval"));
    await sleep(500);
    run = await runs.get(id);
  }

  expect([run.status, run.cause, run.tasks.map(({ attempts }) => attempts)], id).toEqual([
    "completed",
    null,
    [1, 3, 2],
  ]);
  expect(asked, id).toEqual(["question", "approval"]);
  expect(git("rev-list", `main..${run.branch}`).split("\n").sort(), id).toEqual(
    run.tasks.map(({ commit }) => commit).sort(),
  );
  expect(git("show", ...["list.txt", "c.txt", "tests/b.sh"].map((name) => `${run.branch}:${name}`)), id).toBe(
    "apples\npears\nplums\nfigs\ntest -f new.txt",
  );
  expectGreenCommits(stack, git, run.branch);
  await expect.poll(() => existsSync(join(stack.home, `data/worktrees/${id}+tasks`))).toBe(false);
  expectNoWorktree(stack, git, id);
  expect(git("for-each-ref", "--format=%(refname:short)"), id).toBe(`main\n${run.branch}`);
  expect(git("status", "--porcelain", "--ignored"), id).toBe("");
  expect(
    readdirSync(stack.path(`${id}/.git`), { recursive: true }).filter((name) => /\.lock$|^worktrees\//.test(name)),
    id,
  ).toEqual([]);
  return git("diff", "--name-status", "main", run.branch) + git("rev-parse", `${run.branch}^{tree}`);
}

test("a work run lands the same tree when the worker is killed at every boundary", {
  timeout: LIMIT_MS + 60_000,
}, async ({ fresh, annotate }) => {
  const scripts = {};
  agents(fresh, scripts);
  const ids = Array.from({ length: RUNS }, (_, n) => `w${n}`);

  const { results: trees, kills, boundaries } = await killAtEveryBoundary(fresh, ids, (id) => play(fresh, scripts, id));

  await annotate(`${kills} kills at ${boundaries.length} boundaries`);
  expect([...new Set(trees)]).toEqual([
    expect.stringMatching(/^A\tc.txt\nM\tlist.txt\nR100\told.txt\tnew.txt\nA\ttests\/b.sh\w{40}$/),
  ]);
  expect(boundaries).toEqual(expect.arrayContaining(["before /b 3 to close", "after /b 3 to close"]));
  // The worker clears up after a run has ended.
  await expect.poll(async () => (await fresh.json("gc", "--dry-run")).leftovers, { interval: 1000 }).toEqual([]);
});
