// What a fleet costs beyond its model's time. BENCH_SCALE=0.1 tries the suite in seconds, with figures that mean little.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { call } from "../test/support/model-server.js";
import { memoryOf, seconds } from "./bench.js";

const SCALE = Number(process.env.BENCH_SCALE || 1);
const CALL_SECONDS = 1;

const scaled = (count) => Math.max(2, Math.ceil(count * SCALE));

export default async function (bench) {
  assert(SCALE > 0 && SCALE <= 2, "BENCH_SCALE must be a number above 0, and at most 2.");
  // The service's start, and the worker's first load of the provider's SDK, are not the fleet's.
  await vote(bench, 2);

  const [agents, steps] = [scaled(20), scaled(10)];
  const taken = await research(bench, agents, steps);
  bench.report(`${agents} agents, ${steps} steps of ${CALL_SECONDS} s each`, taken, "s");
  bench.report("that over the ideal time", taken / (steps * CALL_SECONDS), "×", { most: 1.15 });

  const voters = scaled(100);
  bench.report(`a vote of ${voters} agents, ${CALL_SECONDS} s each`, await vote(bench, voters), "s");
  bench.report("the worker after it", await memoryOf(bench.outlast.service.status().worker.pid), "MB");
}

/** Every step but the last posts to the one board. With no call to spare, no proposal is sent back. */
export function research(bench, agents, steps) {
  const reply = ({ position, messages }) => {
    const posted = messages.filter(({ role, text }) => role === "tool" && text.startsWith("Posted"));
    assert.equal(posted.length, position, "A claim was not posted.");
    return position < steps - 1
      ? call("post_claim", { value: `fact ${position}`, source: "the benchmark" })
      : call("propose_answer", { value: "42", rationale: "The facts say so." });
  };
  return timed(bench, { strategy: "blackboard", maxCalls: steps }, agents, steps, reply);
}

export function vote(bench, agents) {
  return timed(bench, { strategy: "vote" }, agents, 1, () => call("final_answer", { answer: "42" }));
}

/** From the call that starts the fleet until its result is in hand. */
async function timed({ model, outlast }, options, agents, steps, reply) {
  let calls = 0;
  model.script((request) => {
    calls += 1;
    return sleep(CALL_SECONDS * 1000, reply(request));
  });
  let run;
  const taken = await seconds(async () => {
    const { id } = await outlast.fleets.start("What is the answer?", { ...options, fleet: `local/m*${agents}` });
    run = await outlast.runs.wait(id);
  });
  assert.equal(run.outcome.detail.support, agents, run.cause ?? "Not every agent answered.");
  assert.equal(calls, agents * steps, "The model was not called once a step.");
  return taken;
}
