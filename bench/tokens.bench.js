// What a model is sent for one fix of a real bug: semver 6.1.1 throws on a bad version, where 6.1.2 gives false.
// The fix is a failing test run, a search, a read of 1,544 lines, two edits and a passing run. Each agent gets the
// shortest replies that its tools allow, on Chat Completions. Characters are those of the tools and messages as JSON.
// TOKENS_SAVE=FOLDER keeps each last request.
import assert from "node:assert/strict";
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { structuredPatch } from "diff";
import { call, say } from "../test/support/model-server.js";
import { AGENTS, commitAll, installPeers, runAgent } from "./agents.js";
import { CACHE, npmInstall } from "./bench.js";

const SEMVER = join(CACHE, "semver");
const FILE = "semver.js";
const TASK = "A range's or a comparator's test() throws on a string that is no version. Make it give false.";
const TEST = "node --test";
const TESTS = `const assert = require("node:assert");
const { test } = require("node:test");
const { Comparator, Range } = require("../semver.js");

for (const Kind of [Comparator, Range])
  test(Kind.name + " matches versions only", () => {
    assert.equal(new Kind(">=1.0.0").test("1.2.3"), true);
    assert.equal(new Kind(">=1.0.0").test("nightly"), false);
  });
`;
const LONG_STEPS = 200;

const sourceOf = (release) => readFileSync(join(SEMVER, "node_modules", release, FILE), "utf8");

export default async function (bench) {
  await installPeers();
  if (!existsSync(SEMVER)) await npmInstall(SEMVER, "broken@npm:semver@6.1.1", "fixed@npm:semver@6.1.2");

  const sent = {};
  for (const name of Object.keys(AGENTS)) {
    const { folder, requests } = await play(bench, name, "fix", fix(AGENTS[name]));
    assert.equal(readFileSync(join(folder, FILE), "utf8"), sourceOf("fixed"), `${name} left another file`);
    sent[name] = measure(requests);
    bench.report(`${name}: steps`, requests.length, "");
    bench.report(`${name}: the first request`, requests[0].length, "characters");
    bench.report(`${name}: all requests`, sent[name].characters, "characters");
    bench.report(`${name}: served by a prefix cache`, sent[name].cached, "%");
  }
  const { Outlast: ours, opencode, pi } = sent;
  bench.report("steps over the fewer of the peers'", ours.steps / Math.min(opencode.steps, pi.steps), "×", { most: 1 });
  bench.report("characters over opencode's", ours.characters / opencode.characters, "×", { most: 0.85 });
  bench.report("characters over pi's", ours.characters / pi.characters, "×", { most: 1.3 });

  const long = measure((await play(bench, "Outlast", "long", longRun())).requests);
  assert(long.steps >= LONG_STEPS);
  bench.report(`${LONG_STEPS} steps: all requests`, long.characters, "characters");
  bench.report(`${LONG_STEPS} steps: requests that broke the cache`, long.breaks, "");
  bench.report(`${LONG_STEPS} steps: served by a prefix cache`, long.cached, "%", { least: 90 });
}

/** `script` yields each reply, and is given the results of its calls. Each request is kept as the text that a cache sees. */
async function play(bench, name, scenario, script) {
  const folder = join(bench.folder, `${scenario}-${name}`, "semver");
  cpSync(join(SEMVER, "node_modules/broken"), folder, { recursive: true });
  mkdirSync(join(folder, "test"));
  writeFileSync(join(folder, "test/versions.js"), TESTS);
  await commitAll(folder);

  const requests = [];
  bench.model.script(({ body, tools, messages }) => {
    requests.push([body.tools ?? [], ...body.messages].map((part) => JSON.stringify(part)).join("\n"));
    if (process.env.TOKENS_SAVE)
      writeFileSync(join(process.env.TOKENS_SAVE, `${scenario}-${name}.txt`), requests.at(-1));
    if (tools.length === 0) return say("The agent has read the sources, and goes on reading.");
    const results = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
    return script.next(results.map(({ text }) => text).join("\n")).value;
  });
  await runAgent(bench, name, folder, TASK);
  assert(script.next().done, `${name} stopped early: ${bench.model.refusals}`);
  return { folder, requests };
}

function* fix(agent) {
  assert.match(yield agent.shell(TEST), /fail 2/);
  assert.match(yield agent.find("prototype\\.test ="), /Range\.prototype\.test/);
  // It reads on from the first line that it has not been shown.
  const lines = sourceOf("broken").trimEnd().split("\n");
  for (let next = 0; next < lines.length; ) {
    const shown = yield agent.read(FILE, next > 0 ? next + 1 : undefined);
    const from = next;
    for (let at = 0; next < lines.length && shown.includes(lines[next], at); next++)
      at = shown.indexOf(lines[next], at) + lines[next].length;
    assert(next > from, `A read gave nothing new: ${shown.slice(0, 200)}`);
  }
  const { hunks } = structuredPatch(FILE, FILE, sourceOf("broken"), sourceOf("fixed"), "", "", { context: 3 });
  const side = (hunk, other) => hunk.lines.flatMap((line) => (line[0] === other ? [] : line.slice(1))).join("\n");
  const edits = hunks.map((hunk) => ({ oldText: side(hunk, "+"), newText: side(hunk, "-") }));
  yield agent.edit(FILE, edits);
  assert.match(yield agent.shell(TEST), /pass 2/);
  yield say("Both now give false for a string that is no version, and the tests pass.");
}

/** Searches, reads, edits and commands in turn, whose results fill a window of 128,000 tokens several times. */
function* longRun() {
  const { find, read, shell } = AGENTS.Outlast;
  for (let round = 1; round <= LONG_STEPS / 5; round++) {
    assert.match(yield find(`src\\[|prototype\\.\\w{${(round % 9) + 1}}`), /semver\.js/);
    assert.match(yield read(FILE, round * 20), /function coerce/);
    assert.doesNotMatch(yield call("create_file", { path: `notes/${round}.md`, content: `Round ${round}\n` }), /ERROR/);
    assert.match(yield shell(`${TEST} # ${round}`), /fail 2/);
    assert.match(yield read("README.md", round), /Coercion/);
  }
  yield say("Read.");
}

/** A cache serves the longest start that a request shares with any earlier one. */
function measure(requests) {
  let [characters, cached, breaks] = [0, 0, 0];
  for (const [index, request] of requests.entries()) {
    // Two back, since a summary's request comes between two of the run's own.
    const earlier = requests.slice(Math.max(0, index - 2), index);
    characters += request.length;
    cached += Math.max(0, ...earlier.map((other) => sharedLength(request, other)));
    if (index > 0 && !request.startsWith(requests[index - 1])) breaks++;
  }
  return { steps: requests.length, characters, cached: (100 * cached) / characters, breaks };
}

function sharedLength(a, b) {
  if (a.startsWith(b)) return b.length;
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}
