// The time from the end of a reply to the next request, with a model that takes 300 ms, in a real repository.
// Needs Linux.
import assert from "node:assert/strict";
import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { say } from "../test/support/model-server.js";
import { AGENTS, commitAll, installPeers, runAgent } from "./agents.js";
import { CACHE, medianOf, npmInstall } from "./bench.js";

const PROJECT = join(CACHE, "ajv");
const FILE = "lib/core.ts";
const MODEL_MS = 300;
const ROUNDS = 15;

export default async function (bench) {
  await installPeers();
  if (!existsSync(PROJECT)) await npmInstall(PROJECT, "ajv@8.17.1");

  const sums = {};
  for (const name of process.env.STEP_AGENTS?.split(",") ?? Object.keys(AGENTS)) {
    sums[name] = 0;
    for (const [kind, times] of Object.entries(await timesOf(bench, name))) {
      const median = medianOf(times);
      bench.report(`${name}: ${kind}`, median, "ms");
      sums[name] += median;
    }
    bench.report(`${name}: the sum`, sums[name], "ms");
  }
  if (sums.opencode) bench.report("the sum over opencode's", sums.Outlast / sums.opencode, "×", { most: 0.6 });
}

async function timesOf(bench, name) {
  const folder = join(bench.folder, name, "ajv");
  cpSync(join(PROJECT, "node_modules/ajv"), folder, { recursive: true });
  await commitAll(folder);

  const steps = stepsOf(AGENTS[name]);
  const times = { read: [], edit: [], echo: [] };
  let last;
  bench.model.script(async (request) => {
    if (last) {
      times[last.kind].push(performance.now() - last.ended);
      assert.match(request.last, last.result);
    }
    await sleep(MODEL_MS);
    const step = steps.shift();
    last = step && { ...step, ended: performance.now() };
    return step?.reply ?? say("Done.");
  });
  await runAgent(bench, name, folder, "Work.");
  assert(readFileSync(join(folder, FILE), "utf8").includes(`class Ajv${ROUNDS} {`), `${name}: ${bench.model.refusals}`);
  await bench.outlast.service.stop();
  return times;
}

function stepsOf({ read, edit, shell }) {
  return Array.from({ length: ROUNDS }, (_, round) => {
    const edits = [{ oldText: `class Ajv${round || ""} {`, newText: `class Ajv${round + 1} {` }];
    return [
      { kind: "read", reply: read(FILE, 780 + round), result: /function schemaOrData/ },
      { kind: "edit", reply: edit(FILE, edits), result: /^(?!ERROR)/ },
      { kind: "echo", reply: shell(`echo round ${round}`), result: new RegExp(`round ${round}`) },
    ];
  }).flat();
}
