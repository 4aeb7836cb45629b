// Fleets on PostgreSQL, behind a proxy that delays and counts round trips. BENCH_STATEMENTS=1 lists what they were for.
// Needs PostgreSQL's programs. The four fleets can keep two cores busy, which hides some of the delay.
import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Outlast } from "../dist/lib/client/index.js";
import { locateHome } from "../dist/lib/system/home.js";
import { Cluster } from "../test/support/cluster.js";
import { DatabaseProxy } from "../test/support/database-proxy.js";
import { call } from "../test/support/model-server.js";
import { seconds } from "./bench.js";

const ADDED_MS = 10;
const SLOTS = 4;

export default async function (bench) {
  const cluster = await Cluster.start(bench.env.OUTLAST_TEMPORAL_BIN);
  const variables = await cluster.variables();
  const proxy = await DatabaseProxy.start(variables.OUTLAST_DATABASE_URL);
  const workers = [];
  // A worker is a home's service. The fleets are started and awaited from the first home.
  const addWorker = (more) => {
    const OUTLAST_HOME = join(bench.folder, `home-${workers.length}`);
    const env = { ...bench.env, ...variables, ...more, OUTLAST_DATABASE_URL: proxy.url, OUTLAST_HOME };
    // A worker takes the model's address from its own settings.
    const { config } = locateHome(env);
    mkdirSync(config, { recursive: true });
    writeFileSync(join(config, ".env"), `OUTLAST_LOCAL_URL=${env.OUTLAST_LOCAL_URL}\n`, { mode: 0o600 });
    workers.push(new Outlast({ cwd: bench.dir, env }));
    return workers.at(-1).service.start();
  };
  const stopWorkers = () =>
    Promise.all(workers.splice(0).map((worker) => worker.service.stop().then(() => worker.close())));
  const play = (shape) => fleets(bench.model, workers[0], shape);
  // A worker's first load of the provider's SDK, and its first connections, are not the fleets'.
  const warmUp = () => play({ count: 2, agents: SLOTS, steps: 2, modelMs: 300 });
  try {
    await addWorker();
    await warmUp();
    const shape = { count: 4, agents: 5, steps: 10, modelMs: 300 };
    const near = await play(shape);
    proxy.reset(ADDED_MS);
    const far = await play(shape);
    const steps = shape.count * shape.agents * shape.steps;
    bench.report("four fleets of 5 agents, 10 steps of 0.3 s each", near, "s");
    bench.report(`with ${ADDED_MS} ms added to the database's round trip`, far, "s");
    bench.report("that over the time with none", far / near, "×", { most: 1.7 });
    bench.report("round trips for each step, with the waiting client's", proxy.roundTrips / steps, "");
    if (process.env.BENCH_STATEMENTS)
      for (const [text, count] of [...proxy.statements].sort((a, b) => b[1] - a[1]))
        console.log(`    ${(count / steps).toFixed(2)}  ${text.slice(0, 60)} … ${text.slice(60).slice(-60)}`);
    await stopWorkers();

    const slow = { count: 4, agents: 4, steps: 6, modelMs: 1000 };
    const times = [];
    for (const label of ["one worker", "two workers"]) {
      await addWorker({ OUTLAST_SLOTS: String(SLOTS) });
      await warmUp();
      times.push(await play(slow));
      bench.report(`96 steps of 1 s on ${label}, ${SLOTS} slots each, ${ADDED_MS} ms away`, times.at(-1), "s");
    }
    bench.report("the work of two workers over that of one", times[0] / times[1], "×", { least: 1.8 });
  } finally {
    await stopWorkers();
    proxy.close();
    await cluster.stop();
  }
}

/** Every step but the last posts to its fleet's board. Timed from the first start until every result is in hand. */
async function fleets(model, outlast, { count, agents, steps, modelMs }) {
  let calls = 0;
  model.script(({ position }) => {
    calls += 1;
    const reply =
      position < steps - 1
        ? call("post_claim", { value: `fact ${position}`, source: "the benchmark" })
        : call("propose_answer", { value: "42", rationale: "The facts say so." });
    return sleep(modelMs, reply);
  });
  const one = async () => {
    const options = { strategy: "blackboard", maxCalls: steps, fleet: `local/m*${agents}` };
    const run = await outlast.runs.wait((await outlast.fleets.start("What is the answer?", options)).id);
    assert.equal(run.outcome?.detail.support, agents, run.cause ?? "Not every agent answered.");
  };
  const taken = await seconds(() => Promise.all(Array.from({ length: count }, one)));
  assert.equal(calls, count * agents * steps, "The model was not called once a step.");
  return taken;
}
