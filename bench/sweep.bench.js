// Five-member votes on recorded answers. BENCH_SCALE=0.3 takes under a minute, and leaves out the check of the statistics.
// Needs Linux. Its peer is a bare Temporal workflow of one activity, on the same server. The check compares five noisy
// members' accuracy with the binomial value.
import assert from "node:assert";
import { hash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Client, Connection } from "@temporalio/client";
import { DefaultLogger, NativeConnection, Runtime, Worker } from "@temporalio/worker";
import { cpuOf, megabytesIn, memoryOf, seconds } from "./bench.js";

const SCALE = Number(process.env.BENCH_SCALE || 1);
const VOTES = Math.round(1000 * SCALE);
const COLUMNS = ["ann", "bob", "cy", "dee", "eve"];
const LETTERS = [..."ABCDEFGHIJ"];
const VOTE = { strategy: "vote", baseline: false, seed: 1 };
const BINOMIAL = { 0: 0.837, 2: 0.784, 4: 0.7 };
/** A sweep's default. */
const AT_ONCE = 4;

export default async function (bench) {
  assert(VOTES >= 100, "BENCH_SCALE must be a number, at least 0.1.");
  const { outlast } = bench;
  const questions = Array.from({ length: VOTES }, (_, n) => questionOf(n));
  writeFileSync(join(bench.dir, "votes.jsonl"), questions.map((row) => `${JSON.stringify(row)}\n`).join(""));

  await outlast.service.start();
  const { worker, temporal } = outlast.service.status();
  const before = [worker, temporal].map(cpuOf);
  const fleet = COLUMNS.map((column) => `recorded@local:${column}`).join();
  const began = performance.now();
  const { id } = await outlast.sweeps.start("votes.jsonl", { ...VOTE, fleet });
  const { run, memory } = await watch(outlast, id);
  const speed = VOTES / ((performance.now() - began) / 1000);
  const [workerMs, temporalMs] = [worker, temporal].map(
    (each, index) => ((cpuOf(each) - before[index]) * 1000) / VOTES,
  );
  assert.equal(run.cells[0].n, VOTES, run.cause);
  assert.equal(run.cells[0].right, questions.filter(hasRightMajority).length);

  const [early, late] = [false, true].map((isLate) =>
    Math.max(...memory.filter(({ scored }) => scored > VOTES / 2 === isLate).map(({ megabytes }) => megabytes)),
  );
  bench.report(`${VOTES} votes of five recorded members`, speed, "trials/s", { least: 8.4 });
  bench.report("the worker's CPU for each", workerMs, "ms");
  bench.report("Temporal's CPU for each", temporalMs, "ms");
  bench.report("the worker's peak memory, first half", early, "MB");
  bench.report("the worker's peak memory, second half", late, "MB");
  bench.report("the second over the first", late / early, "×", { most: 1.25 });
  bench.report("the sweep's longest history", await longestHistory(outlast, id), "events", { most: 2500 });
  bench.report("disk for each vote", (megabytesIn(bench.env.OUTLAST_HOME) * 1000) / VOTES, "kB");

  const bare = await bareSpeed(temporal.address);
  bench.report("bare Temporal workflows of one activity", bare, "workflows/s");
  bench.report("a trial takes as long as", bare / speed, "of those");
  if (SCALE >= 1) await checkStatistics(bench);
}

/** About as long as one of MMLU-Pro's. Each member is right seven times in ten, and all who are wrong agree. */
function questionOf(n) {
  const [answer, wrong] = [n, n + 1].map((index) => LETTERS[index % LETTERS.length]);
  const isRight = (column) => hash("sha256", `${n} ${column}`, "buffer").readUInt32BE() < 0.7 * 2 ** 32;
  return {
    question: `${"This sentence sets the scene for the question. ".repeat(6)}Which statement about case ${n} holds?`,
    options: LETTERS.map((letter) => `The statement that is listed under ${letter}`),
    answer,
    ...Object.fromEntries(COLUMNS.map((column) => [column, isRight(column) ? answer : wrong])),
  };
}

function hasRightMajority(row) {
  return COLUMNS.filter((column) => row[column] === row.answer).length * 2 > COLUMNS.length;
}

/** On the same server, as many at once as a sweep's trials. */
async function bareSpeed(address) {
  Runtime.install({ logger: new DefaultLogger("ERROR") });
  const [native, connection] = await Promise.all([
    NativeConnection.connect({ address }),
    Connection.connect({ address }),
  ]);
  const taskQueue = "bare";
  const workflowsPath = fileURLToPath(new URL("bare-workflow.js", import.meta.url));
  const activities = { echo: async (value) => value };
  const worker = await Worker.create({ connection: native, taskQueue, workflowsPath, activities });
  const { workflow } = new Client({ connection });
  let next = 0;
  const runMany = async () => {
    for (let n = next++; n < VOTES; n = next++)
      assert.equal(await workflow.execute("bare", { workflowId: `bare-${n}`, taskQueue, args: [n] }), n);
  };
  const taken = await worker.runUntil(() => seconds(() => Promise.all(Array.from({ length: AT_ONCE }, runMany))));
  await Promise.all([native.close(), connection.close()]);
  return VOTES / taken;
}

async function checkStatistics(bench) {
  const { sweeps, runs } = bench.outlast;
  const rows = Array.from({ length: VOTES }, (_, n) => `What is ${n} + 1?,${n + 1}\n`);
  writeFileSync(join(bench.dir, "sums.csv"), `question,answer\n${rows.join("")}`);
  const { id } = await sweeps.start("sums.csv", { ...VOTE, fleet: "noisy@local:0.7*5", drop: [0, 2, 4], dropAfter: 0 });
  for (const { drop, accuracy, ci_low, ci_high } of (await runs.wait(id)).cells) {
    bench.report(`noisy voters, ${drop} dropped (binomial: ${BINOMIAL[drop]})`, accuracy, "");
    bench.report("  its interval from", ci_low, "", { most: BINOMIAL[drop] });
    bench.report("  to", ci_high, "", { least: BINOMIAL[drop] });
  }
}

async function watch(outlast, id) {
  const memory = [];
  for (;;) {
    const run = await outlast.runs.get(id);
    memory.push({ scored: run.progress.scored, megabytes: await memoryOf(outlast.service.status().worker.pid) });
    if (run.status !== "running") return { run, memory };
    await sleep(500);
  }
}

/** Over the chain of executions that the sweep's workflow continued through. */
async function longestHistory(outlast, id) {
  const connection = await Connection.connect({ address: outlast.service.status().temporal.address });
  const { workflow } = new Client({ connection });
  let longest = 0;
  let execution;
  do {
    const { events } = await workflow.getHandle(id, execution).fetchHistory();
    longest = Math.max(longest, events.length);
    execution = events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId;
  } while (execution);
  await connection.close();
  return longest;
}
