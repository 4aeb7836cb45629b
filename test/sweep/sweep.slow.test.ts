import { readdirSync } from "node:fs";
import { expect } from "vitest";
import { noisyAnswer, parseNoisy } from "../../dist/lib/kinds/sweep/noisy.js";
import { call, held, httpError, say } from "../support/model-server.js";
import { test } from "../support/pooled-stack.js";

const answer = (text) => call("final_answer", { answer: text, rationale: "Worked out." });
/** One reply to each request, whichever run makes it. */
const inTurn =
  (...replies) =>
  () =>
    replies.shift();
const ALONE = { strategy: "single", fleet: "local/m", baseline: false, concurrency: 1 };

function questions(stack, count) {
  const rows = Array.from({ length: count }, (_, n) => `What is ${n} + 1?,${n + 1}\n`);
  stack.writeFile("q.csv", `question,answer\n${rows.join("")}`);
  return "q.csv";
}

async function sweep(stack, count, options) {
  return stack.outlast.runs.wait((await stack.outlast.sweeps.start(questions(stack, count), options)).id);
}

const grades = async ({ outlast }, id) => (await outlast.sweeps.trials(id)).map(({ grade }) => grade);

test("noisy voters reproduce the binomial values, and every vote is its survivors' majority", async ({ stack }) => {
  const flags = "-s vote -f noisy@local:0.7*5 --drop 0 --drop 2,4 --drop-after 0 --repeats 2 --seed 1".split(" ");
  const run = await stack.json("sweep", questions(stack, 3), ...flags);
  expect(run).toMatchObject({ kind: "sweep", status: "completed", simulated: true, progress: { scored: 24 } });
  for (const [index, binomial] of [0.837, 0.784, 0.7].entries()) {
    expect(run.cells[index]).toMatchObject({ strategy: "vote", drop: 2 * index, n: 6, undecided: 0, mean_rounds: 1 });
    expect(run.cells[index].ci_low).toBeLessThan(binomial);
    expect(run.cells[index].ci_high).toBeGreaterThan(binomial);
  }
  expect(run.baselines).toMatchObject([{ strategy: "single", fleet: "noisy@local:0.7", n: 6 }]);

  const trials = await stack.outlast.sweeps.trials(run.id);
  for (const { strategy, seed, victims, drop, expected, grade } of trials) {
    const voters =
      strategy === "single" ? ["a0"] : ["a0", "a1", "a2", "a3", "a4"].filter((id) => !victims.includes(id));
    const right = voters.filter((id) => noisyAnswer(parseNoisy("0.7"), seed, id, expected) === expected);
    expect([victims.length, grade]).toEqual([drop, right.length * 2 > voters.length ? "right" : "wrong"]);
  }
  expect(new Set(trials.map(({ grade }) => grade)).size).toBe(2);
  const { stdout } = await stack.cli("show", run.id);
  expect(stdout).toMatch(/^vote .* 4 of 5 +6 /m);
  expect(stdout.split("\n").length).toBeLessThan(55);
}, 120_000);

test("a sweep killed twice gives the same table as one left alone", async ({ stack }) => {
  const { runs, sweeps } = stack.outlast;
  const options = { strategy: ["single", "vote"], fleet: "noisy@local:0.6*3", drop: 1, dropAfter: 0, seed: 5 };
  const alone = await sweep(stack, 24, { ...options, concurrency: 2 });
  const { id } = await sweeps.start("q.csv", { ...options, concurrency: 2 });
  for (const part of ["worker", "temporal"]) {
    const before = (await sweeps.trials(id)).length;
    for await (const { run } of runs.follow(id)) if (run.progress.scored > before) break;
    await stack.kill(part);
    expect((await runs.get(id)).status).toBe("running");
  }
  const killed = await runs.wait(id);

  const table = ({ cells, baselines, differences }) =>
    [...cells, ...baselines, ...differences].map(({ mean_ms, ...row }) => row);
  expect(table(killed)).toEqual(table(alone));
  expect(await stack.events(id, "spawned")).toHaveLength(72);
  expect(killed.differences.map(({ strategy, against_cell, n }) => [strategy, against_cell, n])).toEqual([
    ["single", "b1", 24],
    ["vote", "c1", 24],
    ["vote", "b1", 24],
  ]);
  const trials = await sweeps.trials(id);
  const victims = (cell) => trials.filter((trial) => trial.cell === cell).map((trial) => trial.victims.join());
  expect(victims("c1")).toEqual(victims("c2"));
  expect(new Set(victims("c1")).size).toBeGreaterThan(1);
}, 120_000);

test("errored runs are left out of the accuracy, and only they are retried", async ({ stack }) => {
  stack.model.script(inTurn(answer("1"), httpError(400), answer("9")));
  const run = await sweep(stack, 3, ALONE);
  expect(run.cells).toMatchObject([{ n: 2, right: 1, wrong: 1, errored: 1, accuracy: 0.5 }]);
  expect(run.cause).toContain("--retry-errored");

  stack.model.script(inTurn(answer("2")));
  const retried = await stack.json("resume", run.id, "--retry-errored");
  expect(retried).toMatchObject({ status: "completed", cause: null, cells: [{ n: 3, right: 2, errored: 0 }] });
  await expect(stack.outlast.sweeps.retry(run.id)).rejects.toThrow("nothing to retry");
});

test.for([
  [401, "refused the key"],
  [403, "denied access"],
  [404, "was not found"],
])("a %i in mid-run fails the sweep, and costs no trial", async ([status, why], { stack }) => {
  stack.model.script(inTurn(answer("1"), httpError(status)));
  const run = await sweep(stack, 3, ALONE);
  expect(run).toMatchObject({ status: "failed", progress: { scored: 1, errored: 0 } });
  expect(run.cause).toMatch(new RegExp(`${why}.*outlast resume ${run.id}\``));

  stack.model.script(inTurn(answer("2"), answer("3")));
  expect(await stack.json("resume", run.id)).toMatchObject({ status: "completed", cells: [{ n: 3, right: 3 }] });
});

test("a fleet with no survivor is undecided, which counts against it", async ({ stack }) => {
  const flags = "-s single -f mock@local:1 --drop 0,1 --drop-after 0 --no-baseline --no-save".split(" ");
  const run = await stack.json("sweep", questions(stack, 1), ...flags);
  expect(await stack.outlast.runs.list({ here: true })).toEqual([]);
  expect(run.cells).toMatchObject([{ accuracy: 1 }, { n: 1, accuracy: 0, undecided: 1, wrong: 0, errored: 0 }]);
});

test("a sweep takes a fleet's flags for its transcript and its files", async ({ stack }) => {
  const flags = "-s single -f mock@local:1 --no-baseline --no-followup --full --runs-dir runs --id shown".split(" ");
  const { stderr } = await stack.cli("sweep", questions(stack, 2), ...flags);
  expect(stderr).toMatch(/· shown\/t\d right: 1\n +> What is 0 \+ 1\?[^>]*answers 1/);
  expect(stderr).toMatch(/· shown\/t\d wrong: 1\n +> What is 1 \+ 1\?[^>]*answers 1/);
  expect(stderr).toContain((await stack.cli("logs", "shown", "--full")).stdout);

  const [folder] = readdirSync(stack.path("runs"));
  expect(JSON.parse(stack.readFile(`runs/${folder}/run.json`))).toMatchObject({ id: "shown", cells: [{ n: 2 }] });
  const plain = await stack.cli("attach", "shown", "--plain");
  expect(plain.stderr.match(/^· shown\/t\d \w+: 1$/gm)).toHaveLength(2);
  expect(plain.stderr).not.toContain("What is");
});

test("a stop costs only the run in hand, which a resume does afresh", async ({ stack }) => {
  const second = held(answer("2"));
  stack.model.script(inTurn(answer("1"), second));
  const { runs, sweeps } = stack.outlast;
  const { id } = await sweeps.start(questions(stack, 2), ALONE);
  await second.reached;
  expect(await runs.stop(id)).toMatchObject({ status: "stopped", progress: { scored: 1 } });

  stack.model.script(inTurn(answer("2")));
  await runs.wait((await runs.resume(id)).id);
  expect(await sweeps.trials(id)).toMatchObject([
    { run: `${id}/t0`, grade: "right" },
    { run: `${id}/t1.2`, grade: "right" },
  ]);
});

test("one budget covers the sweep, and raising it carries on with the fleets that it cut short", async ({ stack }) => {
  const { runs } = stack.outlast;
  stack.model.script(inTurn(call("run_python", {}), answer("1"), answer("1"), answer("1")));
  const run = await sweep(stack, 3, { ...ALONE, maxTokens: 1 });
  expect(run).toMatchObject({ status: "limit", progress: { scored: 0 } });
  expect(run.cause).toContain(`resume ${run.id} --max-tokens`);
  await runs.wait((await runs.resume(run.id, { maxTokens: "auto" })).id);
  expect(stack.model.requests).toHaveLength(4);
  expect(await grades(stack, run.id)).toEqual(["right", "wrong", "wrong"]);
});

test("a judge has no tools, and what is not a verdict is an error", async ({ stack }) => {
  stack.model.script(inTurn(say("CORRECT"), say("INCORRECT"), say("It looks correct to me.")));
  const run = await sweep(stack, 3, { ...ALONE, fleet: "mock@local:one", judge: "local/m" });
  expect(run.scoring).toEqual({ by: "judge", model: "local/m" });
  expect(await grades(stack, run.id)).toEqual(["right", "wrong", "errored"]);
  const { body } = stack.model.requests[0];
  expect(body.tools).toBeUndefined();
  expect(JSON.parse(body.messages.at(-1).content)).toEqual({
    question: "What is 0 + 1?",
    reference: "1",
    answer: "one",
  });
});

test("a question is asked with its options, and votes are grouped as they are scored", async ({ stack }) => {
  const row = { id: "q7", category: "maps", question: "Capital?", options: ["Rome", "Paris"], answer: "B" };
  stack.writeFile("q.jsonl", JSON.stringify(row));
  stack.model.script(inTurn(...["A", "A", "Paris", "The answer is B", "b"].map(answer)));
  const flags = ["sweep", "q.jsonl", "-s", "vote", "-f", "local/m*5", "--no-baseline"];
  const { stdout } = await stack.cli(...flags, "--dry-run");
  expect(stdout).toMatch(/Capital\?\s+A\. Rome\s+B\. Paris\n[\s\S]*\nExpected: B\nScored by choice, chosen from/);

  const ran = await stack.cli(...flags, "--json");
  const run = JSON.parse(ran.stdout);
  expect(ran.stderr).toContain("Scored by choice");
  expect(run.scoring).toEqual({ by: "choice", auto: true });
  expect(JSON.stringify(stack.model.requests[0].body)).toContain("A. Rome\\nB. Paris");
  expect(await stack.outlast.sweeps.trials(run.id)).toMatchObject([
    { grade: "right", question_id: "q7", category: "maps" },
  ]);
});

test("a command scores by its exit code, and gets each answer whole and as data", async ({ stack }) => {
  const long = `$(touch pwned); "${"x".repeat(300)}" end`;
  stack.model.script(inTurn(...["y".repeat(1001), long, "2", "crash"].map(answer)));
  const check = 'cat >> seen; [ "$OUTLAST_ANSWER" != crash ] || { echo broken >&2; exit 7; }';
  const run = await sweep(stack, 3, {
    ...ALONE,
    scorer: `command:${check}; [ "$OUTLAST_ANSWER" = "$OUTLAST_EXPECTED" ]`,
  });
  expect(await stack.outlast.sweeps.trials(run.id)).toMatchObject([
    { grade: "wrong", answer: long },
    { grade: "right" },
    { grade: "errored", cause: "The scorer ended with status 7. broken" },
  ]);
  expect(JSON.parse(stack.readFile("seen").split("\n")[0])).toMatchObject({ answer: long, accepted: ["1"] });
  expect(readdirSync(stack.path("."))).not.toContain("pwned");
  expect(stack.model.requests[1].body.messages.at(-1).content).toContain("at most 1000 characters");
});

test("a rate holds back a provider's next request, across fleets, and no other provider's", async ({ stack }) => {
  stack.model.script(inTurn(answer("1"), answer("1")));
  const { runs, sweeps } = stack.outlast;
  const options = { ...ALONE, fleet: ["local/m", "mock@local:1"], concurrency: 2, rate: { local: 0.01 } };
  const { id } = await sweeps.start(questions(stack, 2), options);
  for await (const { run } of runs.follow(id)) if (run.progress.scored >= 3) break;
  expect((await runs.stop(id)).cells.map(({ n }) => n)).toEqual([1, 2]);
  expect(stack.model.requests).toHaveLength(1);
});

test("a dry run of a study counts and prices it, with flags laid over the file, and starts nothing", async ({
  stack,
}) => {
  stack.model.script([]);
  const row = JSON.stringify({ question: "Sum?", answer: `${"Working. ".repeat(40)}\n#### 18` });
  stack.writeFile("study/gsm.jsonl", `${row}\n${row.replace("Sum", "Add")}\n`);
  const lines = [
    "questions: gsm.jsonl",
    "strategy: [vote, debate]",
    "fleet: haiku*3",
    "repeats: 9",
    "max_wall: 2h",
    "limit:",
  ];
  stack.writeFile("study/s.yaml", `\ufeff${[...lines, "vary_fault: [none, 'liar:answer=4']"].join("\r\n")}`);
  const estimate = await stack.json("sweep", "study/s.yaml", "--repeats", "2", "--dry-run");
  expect(estimate).toMatchObject({ runs: 20, questions: 2, repeats: 2 });
  const costs = estimate.cells.map((cell) => cell.estimated_cost_usd / estimate.cells[4].estimated_cost_usd);
  expect(costs.map(Math.round)).toEqual([3, 3, 9, 9, 1]);
  expect(await stack.outlast.runs.list({ here: true })).toEqual([]);

  stack.writeFile("study/s.yaml", [...lines, "notify: echo hello"].join("\n"));
  await expect(stack.outlast.sweeps.start("study/s.yaml")).rejects.toThrow(/s\.yaml.*notify/);
  stack.writeFile("study/s.yaml", [...lines, "scorer: command:true"].join("\n"));
  await expect(stack.outlast.sweeps.start("study/s.yaml")).rejects.toThrow("cannot name a command");
});

test.for([
  [{ fleet: "noisy@local:70*3" }, "from 0 to 1"],
  [{ fleet: "noisy@local:0.7:sprad=2" }, '"sprad=2"'],
  [{ strategy: ["vote", "veto"] }, '"veto"'],
  [{ strategy: ["vote", "single"], options: { rounds: 2 } }, 'no option "rounds"'],
  [{ varyFault: ["liar"] }, "answer"],
  [{ repeats: 0 }, "--repeats"],
  [{ repeats: 1e6 }, "the most is 100000"],
  [{ rate: { antropic: 5 } }, "--rate: must name one of"],
  [{ judge: "local/m", tolerance: 0.1 }, "not both"],
  [{ scorer: "fuzzy" }, "--scorer: must be auto"],
  [{ scorer: "choice" }, 'question 1, "1", is not a letter'],
  [{ scorer: "exact", tolerance: 0.1 }, "number and math"],
])("%j is refused before anything runs", async ([options, message], { stack }) => {
  await expect(sweep(stack, 1, options)).rejects.toThrow(message);
  expect(await stack.outlast.runs.list({ here: true })).toEqual([]);
});

test("an extended sweep runs only what is new, and equals one that was that large from the start", async ({
  stack,
}) => {
  const { runs, sweeps } = stack.outlast;
  const options = { strategy: "vote", fleet: "noisy@local:0.6*3", dropAfter: 0, seed: 5 };
  const whole = await sweep(stack, 2, { ...options, drop: [0, 2], repeats: 2 });
  const { id } = await sweep(stack, 2, { ...options, limit: 1 });
  const first = await sweeps.trials(id);
  expect(await stack.json("sweep", "--extend", id, "--drop", "2", "--dry-run")).toMatchObject({ runs: 1 });
  await stack.cli("sweep", "--extend", id, "--repeats", "2", "--drop", "2");
  const extended = await stack.json("sweep", "q.csv", "--extend", id);

  const table = ({ cells, baselines, effects }) =>
    [...cells, ...baselines, ...effects].map(({ mean_ms, ...row }) => row);
  expect(table(extended)).toEqual(table(whole));
  expect((await sweeps.trials(id)).slice(0, 2)).toEqual(first);
  expect((await stack.events(id, "spawned")).length).toBe(12);
  expect(await sweeps.extend(id, { repeats: 2, drop: 0 })).toMatchObject({ status: "completed" });

  await expect(sweeps.extend(id, { repeats: 1 })).rejects.toThrow("has 2 repeats");
  await expect(sweeps.extend(id, { dropAfter: 1, seed: 6 })).rejects.toThrow(/cannot change .*--seed/);
  stack.writeFile("q.csv", "question,answer\nWhat is 0 + 1?,7\n");
  await expect(sweeps.extend(id, { file: "q.csv" })).rejects.toThrow("The answer to question 1 has changed");
  expect((await runs.get(id)).progress).toMatchObject({ total: 12, scored: 12 });

  stack.writeFile("more.csv", "question,answer,m\nDifferentiate.,2\\sqrt{x},2\n");
  const more = (options) => sweeps.estimateExtension(id, { file: "more.csv", ...options });
  expect(await more()).toMatchObject({ runs: 6, scoring: { by: "number", rules: { number: 2, math: 1 } } });
  await expect(more({ fleet: "recorded@local:m*3" })).rejects.toThrow("needs every question of the sweep");
}, 120_000);
