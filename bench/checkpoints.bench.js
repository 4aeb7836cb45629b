// What checkpoints cost in a large repository, against a small one: whole steps of real runs, and bytes on the disk.
import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { checkpointRepoPath } from "../dist/lib/system/checkpoints/repo.js";
import { locateHome } from "../dist/lib/system/home.js";
import { call, say } from "../test/support/model-server.js";
import { commitAll } from "./agents.js";
import { medianOf, megabytesIn } from "./bench.js";

const [SMALL, LARGE] = [500, 50_000];
const FILES_PER_FOLDER = 20;
const MODEL_MS = 300;
const ROUNDS = 11;

/** Each kind of step, by round. */
const STEPS = {
  "an edit": (round) =>
    call("replace_text", { path: nameOf(round * 41), edits: [{ oldText: "// First", newText: "// Edited" }] }),
  "a command": (round) => call("run_shell", { command: `echo ${round}` }),
  "a command that adds a file": (round) => call("run_shell", { command: `echo ${round} > ${nameOf(round * 41)}.new` }),
};
const GOALS = { "an edit": { most: 1.3 }, "a command": { most: 3 } };

export default async function (bench) {
  // So that neither size pays for the worker's first steps.
  await measure(bench, "warm-up", SMALL);
  const small = await measure(bench, "small", SMALL);
  const large = await measure(bench, "large", LARGE);
  for (const step of Object.keys(small.times)) {
    bench.report(`${step}: 500 files`, small.times[step], "ms");
    bench.report(`${step}: 50,000 files`, large.times[step], "ms");
    bench.report(`${step}: the ratio`, large.times[step] / small.times[step], "×", GOALS[step]);
  }
  bench.report("checkpoints of 50,000 files", large.checkpoints, "MB");
  bench.report("checkpoints over the packed .git: 500 files", small.checkpoints / small.git, "×", { most: 1.5 });
  bench.report("checkpoints over the packed .git: 50,000 files", large.checkpoints / large.git, "×", { most: 1.5 });
}

async function measure(bench, name, files) {
  const root = join(bench.folder, name);
  for (let n = 0; n < files; n++) {
    mkdirSync(dirname(join(root, nameOf(n))), { recursive: true });
    writeFileSync(join(root, nameOf(n)), textOf(n));
  }
  await execa("git", ["init"], { cwd: root });
  // The commit would start a gc in the background, and the one below would refuse to run.
  await execa("git", ["config", "gc.auto", "0"], { cwd: root });
  await commitAll(root);
  await execa("git", ["gc", "--quiet"], { cwd: root });

  const firstEdit = (kind, round) => ({ kind, reply: STEPS["an edit"](round) });
  const rounds = Array.from({ length: ROUNDS }, (_, round) =>
    Object.entries(STEPS).map(([kind, reply]) => ({ kind, reply: reply(round) })),
  );
  const times = {
    ...(await timesOf(bench, root, [firstEdit("the folder's first edit", ROUNDS), ...rounds.flat()])),
    ...(await timesOf(bench, root, [firstEdit("a later run's first edit", ROUNDS + 1)])),
  };
  const checkpoints = megabytesIn(checkpointRepoPath(locateHome(bench.env), root));
  return { times, checkpoints, git: megabytesIn(join(root, ".git")) };
}

/** For each kind of step, the median time from the end of its reply to the next request. */
async function timesOf({ model, outlast }, root, steps) {
  const times = {};
  let last;
  model.script(async (request) => {
    if (last) {
      times[last.kind] = [...(times[last.kind] ?? []), performance.now() - last.ended];
      assert.doesNotMatch(request.last, /^ERROR/);
    }
    await sleep(MODEL_MS);
    const step = steps.shift();
    last = step && { ...step, ended: performance.now() };
    return step?.reply ?? say("Done.");
  });
  const { id } = await outlast.runs.start("Work.", { roots: [root], approve: "auto" });
  const { answer, cause, files_changed } = await outlast.runs.wait(id);
  assert.equal(answer, "Done.", cause);
  assert.equal(files_changed.length, Object.values(times).flat().length - (times["a command"]?.length ?? 0));
  return Object.fromEntries(Object.entries(times).map(([kind, all]) => [kind, medianOf(all)]));
}

function nameOf(n) {
  const folder = Math.floor(n / FILES_PER_FOLDER);
  return `packages/p${Math.floor(folder / 50)}/m${folder % 50}/file${n}.js`;
}

function textOf(n) {
  const lines = Array.from({ length: 12 }, (_, line) => hash("sha1", `${n} ${line}`).slice(0, 12));
  return `// First\n${lines.map((word) => `export const value_${word} = compute("${word}");\n`).join("")}`;
}
