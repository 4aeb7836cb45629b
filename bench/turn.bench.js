// Whole commands, recovery from a kill, and many runs at once, beside two empty activities on a stock Temporal server.
// Outlast's times are medians of 3 to 9, and the stock server's is the mean of 50 steps.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { call, held, say } from "../test/support/model-server.js";
import { median, memoryOf, seconds } from "./bench.js";
import { stockStep } from "./stock/step.js";

const READS = 100;
const RUNS = 20;

export default async function (bench) {
  const { model, outlast } = bench;
  const oneStep = () => seconds(() => bench.cli("run", "Say hello."));
  model.script([say("Hello.")]);
  const cold = await median(5, () => outlast.service.stop().then(oneStep));
  bench.report("one-step `run`, service stopped", cold, "s", { most: 5 });
  bench.report("one-step `run`, service running", await median(9, oneStep), "s", { most: 1 });

  await sleep(5000);
  const { supervisor, temporal, worker } = outlast.service.status();
  bench.report("idle service", await memoryOf(supervisor.pid, temporal.pid, worker.pid), "MB", { most: 600 });

  bench.report("`stop`, from typing it to its return", await median(5, () => stop(bench)), "s", { most: 1 });
  bench.report("kill -9 of the worker to the next model call", await median(3, () => recover(bench)), "s", { most: 2 });

  const manyAtOnce = await median(3, () => throughput(bench));
  bench.report(`${RUNS} runs of ${READS} reads at once`, manyAtOnce, "steps/s", { least: 100 });

  const ours = await median(3, () => readStep(bench));
  await outlast.service.stop();
  const stock = await stockStep(bench);
  bench.report("a read step", ours, "ms");
  bench.report("two empty activities on the stock dev server", stock, "ms");
  bench.report("a read step over those", ours / stock, "×", { most: 0.2 });
}

async function midCall({ model, outlast }) {
  const reply = held(say("Late."));
  model.script([reply]);
  const { id } = await outlast.runs.start("Wait.");
  await reply.reached;
  return id;
}

async function stop(bench) {
  const id = await midCall(bench);
  return seconds(() => bench.cli("stop", id));
}

async function recover(bench) {
  const id = await midCall(bench);
  const again = held(say("Back."));
  bench.model.script([again]);
  process.kill(bench.outlast.service.status().worker.pid, "SIGKILL");
  const taken = await seconds(() => again.reached);
  again.release();
  await bench.outlast.runs.wait(id);
  return taken;
}

async function throughput(bench) {
  scriptReads(bench);
  return (RUNS * READS) / (await seconds(() => Promise.all(Array.from({ length: RUNS }, () => read(bench)))));
}

async function readStep(bench) {
  scriptReads(bench);
  return (await read(bench)).active_ms / READS;
}

function scriptReads({ model, dir }) {
  const paths = Array.from({ length: READS }, (_, n) => `${n}.txt`);
  for (const path of paths) writeFileSync(join(dir, path), `Inside ${path}\n`);
  model.script(({ position, last }) => {
    assert(position === 0 || last.includes(`Inside ${paths[position - 1]}`), `A read failed: ${last}`);
    return position < READS ? call("view_file", { path: paths[position] }) : say("Read.");
  });
}

async function read({ outlast }) {
  const run = await outlast.runs.wait((await outlast.runs.start("Read them.")).id);
  assert.equal(run.tool_calls, READS, run.cause);
  return run;
}
