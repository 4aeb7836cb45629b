// Where the time goes in the `fleet` suite's 20 agents. It reads /proc, so it needs Linux.
import assert from "node:assert/strict";
import { copyFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { spawnHookedService } from "../test/support/hooked-service.js";
import { CACHE, cpuOf } from "./bench.js";
import { research, vote } from "./fleet.bench.js";

const PROFILER = new URL("profiler.js", import.meta.url).href;
const KEPT = join(CACHE, "fleet.cpuprofile");

/** A sample belongs to the first part that matches the nearest frame with a source file. */
const PARTS = {
  "SQLite's other statements": /\/worker\/sqlite-/,
  "Kysely, building statements": /\/vendor\/kysely/,
  "Temporal's SDK, with RxJS and Protobuf": /\/(@temporalio|rxjs|protobufjs|@protobufjs|@grpc|long)\//,
  "the provider's SDK, with its HTTP client": /\/vendor\/openai|undici|^node:internal\/webstreams/,
  "other packages": /\/(vendor|node_modules)\//,
  "Outlast's own code": /\/dist\//,
  Node: /^node:/,
};

export default async function (bench) {
  const file = join(bench.folder, "worker.cpuprofile");
  spawnHookedService(PROFILER, { ...bench.env, BENCH_PROFILE: file });
  await until(() => bench.outlast.service.status().running);
  await vote(bench, 2);

  const { worker, temporal } = bench.outlast.service.status();
  process.kill(worker.pid, "SIGUSR2");
  await until(() => existsSync(`${file}.open`));
  const [workerBefore, temporalBefore] = [cpuOf(worker), cpuOf(temporal)];
  bench.report("the fleet, with the profiler on", await research(bench, 20, 10), "s");
  bench.report("the worker's CPU", cpuOf(worker) - workerBefore, "s");
  bench.report("Temporal's CPU", cpuOf(temporal) - temporalBefore, "s");
  process.kill(worker.pid, "SIGUSR2");
  await until(() => existsSync(file));

  const parts = busyByPart(JSON.parse(readFileSync(file, "utf8")));
  const busy = parts.reduce((sum, [, time]) => sum + time, 0);
  bench.report("the worker's main thread is busy for", busy, "s");
  for (const [part, time] of parts) bench.report(`  ${part}`, time, "s");
  mkdirSync(CACHE, { recursive: true });
  copyFileSync(file, KEPT);
  console.log(`  Chrome's DevTools can open the profile: ${KEPT}`);
}

async function until(isSo) {
  for (let tries = 0; !isSo(); tries++) {
    assert(tries < 600, "The profiled service did not answer in 30 s.");
    await sleep(50);
  }
}

/** Pairs of a part and its seconds, the longest first. */
function busyByPart({ nodes, samples, timeDeltas }) {
  const parents = new Map(nodes.flatMap((node) => (node.children ?? []).map((child) => [child, node])));
  const stackOf = (node) => (node ? [node.callFrame, ...stackOf(parents.get(node.id))] : []);
  const parts = new Map(nodes.map((node) => [node.id, partOf(stackOf(node))]));
  const times = new Map();
  for (const [index, id] of samples.entries())
    times.set(parts.get(id), (times.get(parts.get(id)) ?? 0) + timeDeltas[index] / 1e6);
  times.delete("idle");
  return [...times].sort(([, a], [, b]) => b - a);
}

/** `stack` begins with the frame that was running. A native one has no file. */
function partOf(stack) {
  if (stack[0].functionName === "(idle)") return "idle";
  if (stack.some((frame) => frame.functionName === "commitTransaction") && !stack[0].url)
    return "SQLite's synced commits";
  const source = stack.find((frame) => frame.url)?.url ?? "";
  return Object.keys(PARTS).find((part) => PARTS[part].test(source)) ?? "V8, with its garbage collector";
}
