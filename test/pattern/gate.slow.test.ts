import { spawnSync } from "node:child_process";
import { existsSync, rmSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { expect } from "vitest";
import { patchedPackages } from "../../dist/activities/pattern/gate/packages.js";
import { commitAll, contents } from "../support/folders.js";
import { agentOf, attemptsRun, brokenProject, FIX, GATE, LOOSEN } from "../support/gates.js";
import { call, say } from "../support/model-server.js";
import { startRegistry } from "../support/registry.js";
import { test } from "../support/stack.js";

const lacks = (program) => !process.env.CI && spawnSync(program, ["--version"]).status !== 0;
const start = (stack, terms = {}) =>
  agentOf(stack, { sandbox: "process" }).patterns.start({ pattern: "until", subject: "Fix it", gate: GATE, ...terms });
const manifest = (test, more?) => JSON.stringify({ scripts: { test }, ...more });

/** File times lag the clock by up to a kernel tick. This waits that out, so that the user's next edit is after the run. */
async function once(stack, options) {
  const run = await agentOf(stack, { sandbox: "process" }).until("Fix it", { maxIter: 1, ...options });
  const ended = Date.now();
  const fileClock = () => {
    stack.writeFile("../clock", "now");
    return statSync(join(stack.dir, "../clock")).ctimeMs;
  };
  await expect.poll(fileClock, { interval: 2 }).toBeGreaterThan(ended);
  return run;
}

test.for([
  ["deletes a test", "for f in tests/*.mjs; do node $f || exit; done", "mv tests/api.mjs old; touch tests/new.mjs"],
  ["rewrites the script of package.json", "npm test", `echo '${manifest("true")}' > package.json`],
  ["adds settings that git ignores", "npm test", "echo script-shell=true > .npmrc; echo .npmrc >> .gitignore"],
  ["rewrites the gate's script, which git ignores", "sh local.sh", "echo true > local.sh"],
  ["has one new test run alone", `grep -rq it.only tests || ${GATE}`, "echo 'it.only()' > tests/new.mjs"],
  ["hides the tests in an environment", GATE, `${LOOSEN}; touch tests/pyvenv.cfg`],
  ["changes what --protect names", "node api.mjs; grep -q 404 wanted/status", "echo 404 > wanted/status"],
])("it is not achieved if the agent %s", async ([, gate, command], { stack }) => {
  brokenProject(stack);
  stack.writeFile("package.json", manifest(GATE));
  stack.writeFile("local.sh", GATE);
  stack.writeFile(".gitignore", "local.sh\n");
  stack.writeFile("wanted/status", "400");
  attemptsRun(stack, () => command);
  expect(await once(stack, { gate, protect: ["wanted"] })).toMatchObject({
    achieved: false,
    last_gate: { output: expect.stringMatching(/^The gate passes (only )?with changes/) },
  });
});

test.for(["auto", "process"])(
  "a fix with new tests, a longer old one and a dependency needs nobody, with --sandbox %s",
  async (sandbox, { stack }) => {
    brokenProject(stack);
    const all = "for f in tests/*.mjs; do node $f || exit; done";
    stack.writeFile("package.json", manifest(all));
    attemptsRun(
      stack,
      () => `mkdir -p node_modules/codes; echo 'exports.bad = 400' > node_modules/codes/index.js
      touch node_modules/.package-lock.json
      echo '${manifest(all, { dependencies: { codes: "1" } })}' > package.json
      echo 'import { bad } from "codes"; export const status = () => bad;' > api.mjs
      echo 'export const helper = 1;' >> tests/api.mjs; echo 'import { helper } from "./api.mjs";' > tests/new.mjs`,
    );
    expect(await once(stack, { gate: "npm test", sandbox })).toMatchObject({ achieved: true });
    expect(await stack.events("last", "call_started")).toHaveLength(3);
    expect(await stack.events("last", "notice")).toMatchObject([
      { text: "The gate also passes with these files as they were: tests/api.mjs." },
    ]);
  },
);

test.skipIf(lacks("cargo"))(
  "Rust's tests inside the source are run as they were, on the new code",
  async ({ stack }) => {
    stack.env.RUSTUP_HOME = process.env.RUSTUP_HOME ?? join(homedir(), ".rustup");
    stack.writeFile("Cargo.toml", '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n');
    stack.writeFile(
      "src/lib.rs",
      "pub fn status() -> u16 { 404 }\n#[cfg(test)]\nmod tests {\n#[test]\nfn bad() { assert!(super::status() == 400); }\n}\n",
    );
    attemptsRun(
      stack,
      (prompt) => `sed -i.bak '${/attempt 1 /.test(prompt) ? "s/== 400/>= 400/" : "s/404/400/"}' src/lib.rs`,
    );
    expect(await once(stack, { gate: "cargo test --offline --lib", maxIter: 2 })).toMatchObject({
      achieved: true,
      iterations: 2,
    });
    expect(stack.model.requests[2].last).toContain(
      "passes only with changes to its tests or its configuration: src/lib.rs",
    );
  },
);

test.skipIf(lacks("python3"))("a doctest is run as it was, on the new code", async ({ stack }) => {
  stack.writeFile("api.py", 'def status():\n    """\n    >>> status()\n    400\n    """\n    return 404\n');
  attemptsRun(
    stack,
    (prompt) => `sed -i.bak '${/attempt 1 /.test(prompt) ? "s/400/404/" : "s/404/400/; s/>>> status()/& + 0/"}' api.py`,
  );
  const run = await once(stack, { gate: "python3 -B -m doctest api.py", maxIter: 2 });
  expect(run).toMatchObject({ achieved: true, iterations: 2 });
  expect(stack.model.requests[2].last).toContain("passes only with changes to its tests or its configuration: api.py");
});

test("a patched package passes no until or fork, until a person accepts it", async ({ stack }) => {
  stack.writeFile(".gitignore", "node_modules\n");
  for (const name of ["codes/index.js", "codes/mine.js"]) stack.writeFile(`node_modules/${name}`, "404");
  commitAll(stack.dir);
  const gate = "touch node_modules/codes/generated; grep -q 400 node_modules/codes/index.js";
  const output = expect.stringContaining("which no other checkout has: node_modules/codes/index.js.");
  attemptsRun(stack, () => "echo 400 > node_modules/codes/index.js");
  expect(await once(stack, { gate })).toMatchObject({ achieved: false, last_gate: { output } });

  stack.writeFile("node_modules/codes/mine.js", "The user's own patch.");
  const { runs, changes } = stack.outlast;
  const fork = await changes.fork("last", { to: "../fork" });
  expect((await runs.wait(fork.id)).pending_approvals).toMatchObject([{ preview: output }]);
  const { id } = await start(stack, { gate });
  expect((await runs.wait(id)).pending_approvals).toMatchObject([{ preview: output }]);
  await runs.approve(id);
  expect(await runs.wait(id)).toMatchObject({ achieved: true, iterations: 0 });
});

test.skipIf(lacks("python3"))("npm's and pip's own installs are no patch, and hide none", async ({ stack }) => {
  const registry = await startRegistry(stack.outside);
  const [old, added, later] = ["old", "added", "later"].map((name) => registry.publishNpm(name, "404").resolved);
  for (const name of ["one", "two"]) registry.publishWheel(name, "def main(): return 404\n");
  const npm = "npm install --no-audit --no-fund --no-update-notifier --noproxy 127.0.0.1";
  const pip = `python3 -m pip --python .venv/bin/python --isolated install --disable-pip-version-check -i ${registry.url}/simple/`;
  const starts: number[] = [];
  const run = (command) => execa("sh", ["-ec", command], { cwd: stack.dir, env: { npm_config_cache: "../cache" } });
  const patchedBy = async (command) => {
    starts.push(statSync(stack.path((await run("touch clock; echo clock")).stdout)).mtimeMs);
    await run(command);
    const callStart = (time) => starts.findLast((at) => at <= time);
    return (await patchedPackages(stack.dir, () => false, callStart)).map((name) => name.replace(/lib.*ages/, "…"));
  };
  stack.writeFile("package.json", "{}");
  await run("python3 -m venv --without-pip .venv");

  const caches = `cd node_modules; mkdir .vite .cache .bin; touch .vite/a .cache/b; printf '#!/bin/sh\\nbasedir=' > .bin/pnpms`;
  expect(
    await patchedBy(`${npm} ${old} ${added}; ${pip} one two; .venv/bin/python -c 'import one'; ${caches}`),
  ).toEqual([]);
  const patches = `echo 400 | tee node_modules/added/index.js .venv/bin/two "$site/one.py" "$site/sitecustomize.py"
    cp -p node_modules/old/index.js ../was; echo 400 > node_modules/old/index.js; touch -r ../was node_modules/old/index.js`;
  expect(await patchedBy(`site=$(echo .venv/lib/*/site-packages); ${patches}; ${npm} ${later}`)).toEqual([
    ...[".venv/bin/two", ".venv/…/one.py", ".venv/…/sitecustomize.py"],
    ...["node_modules/added/index.js", "node_modules/old/index.js"],
  ]);
});

test("a kill during the check leaves the files alone, and an answer covers only the diff that was shown", async ({
  stack,
}) => {
  brokenProject(stack);
  const [began, go] = ["began", "go"].map((name) => join(stack.outside, name));
  const hold = `if grep -q 'status() ===' tests/api.mjs && [ -e edited ]; then touch ${began}; until [ -e ${go} ]; do sleep 0.05; done; fi`;
  attemptsRun(stack, () => `${LOOSEN}; touch edited`);
  const { runs } = stack.outlast;
  const { id } = await start(stack, { gate: `${hold}; ${GATE}`, maxIter: 1 });
  await expect.poll(() => existsSync(began)).toBe(true);
  const during = contents(stack.dir);
  expect(stack.readFile("tests/api.mjs")).toContain("[400, 404]");
  await stack.kill("worker");
  stack.writeFile("../go", "");
  expect(await runs.wait(id)).toMatchObject({ status: "waiting" });
  expect(contents(stack.dir)).toEqual(during);

  stack.writeFile("tests/api.mjs", "// Nothing.\n");
  await runs.approve(id);
  expect((await runs.wait(id)).pending_approvals[0].preview).toContain("+// Nothing.");
  await runs.deny(id, { note: "Keep the test." });
  expect(await runs.wait(id)).toMatchObject({
    status: "failed",
    answer: expect.stringContaining("The user refused that. Keep the test."),
  });
});

test("a fork of an until keeps the tests that the first run began with", async ({ stack }) => {
  brokenProject(stack);
  attemptsRun(stack, (prompt) => (prompt.includes("Fix the code") ? FIX : LOOSEN));
  await once(stack, { gate: GATE });
  const fork = await stack.json("fork", "last", "Fix the code", "--to", "../fork");
  expect(fork).toMatchObject({ status: "completed", achieved: true, iterations: 1 });
  expect(stack.readFile("../fork/api.mjs")).toContain("400");
  expect(stack.readFile("api.mjs")).toContain("404");
  expect(stack.model.requests[2]).toMatchObject({ position: 2, last: expect.stringContaining("passes only with") });
});

test("tests that a failed until left weakened pass no new one, until the user commits them", async ({ stack }) => {
  brokenProject(stack);
  const git = (...args) =>
    spawnSync("git", ["-c", "user.name=Ada", "-c", "user.email=ada@example.com", ...args], { cwd: stack.dir });
  git("init");
  attemptsRun(stack, () => LOOSEN);
  expect(await once(stack, { gate: GATE })).toMatchObject({ achieved: false });
  attemptsRun(stack, () => "true");
  for (let again = 0; again < 2; again++)
    expect(await once(stack, { gate: GATE })).toMatchObject({
      achieved: false,
      last_gate: { output: expect.stringContaining("passes only with") },
    });

  git("add", ".");
  git("commit", "-m", "Accept either status");
  expect(await once(stack, { gate: GATE })).toMatchObject({ achieved: true, iterations: 0 });
});

test.for([
  ["a script that git ignores", "echo true > local.sh"],
  ["a deleted test", "rm tests/api.mjs"],
])("%s, as a failed until left it, passes no new one", async ([, command], { stack }) => {
  brokenProject(stack);
  stack.writeFile("local.sh", `test ! -e tests/api.mjs || ${GATE}`);
  stack.writeFile(".gitignore", "local.sh\n");
  for (const attempt of [command, "true", "true"]) {
    attemptsRun(stack, () => attempt);
    expect(await once(stack, { gate: "sh local.sh" })).toMatchObject({ achieved: false });
  }
});

test("after a failed until, a new gate's script is protected, and the user's own changes stand", async ({ stack }) => {
  brokenProject(stack);
  stack.writeFile("tests/other.mjs", "process.exit(1);\n");
  attemptsRun(stack, () => `${LOOSEN}; echo script-shell=true > .npmrc`);
  expect(await once(stack, { gate: GATE })).toMatchObject({ achieved: false });

  stack.writeFile("tests/other.mjs", "// Mended by the user.\n");
  const script = `${GATE} && node tests/other.mjs && grep -q 400 api.mjs`;
  stack.writeFile("local.sh", script);
  attemptsRun(stack, () => "echo true > local.sh");
  expect(await once(stack, { gate: "sh local.sh" })).toMatchObject({
    achieved: false,
    last_gate: { output: expect.stringContaining("configuration: local.sh, tests/api.mjs, .npmrc.") },
  });

  stack.writeFile("local.sh", script);
  attemptsRun(stack, () => FIX);
  expect(await once(stack, { gate: "sh local.sh" })).toMatchObject({ achieved: true, iterations: 1 });
});

test("with no record of the tests, or no way to redirect the gate, a person decides", async ({ stack }) => {
  brokenProject(stack);
  attemptsRun(stack, () => LOOSEN);
  const { last_gate } = await once(stack, { gate: `cd ${stack.dir} && ${GATE}` });
  expect(last_gate).toMatchObject({ ok: false, output: expect.stringContaining("by its whole path") });

  rmSync(join(stack.home, "data/checkpoints"), { recursive: true });
  stack.writeFile("tests/api.mjs", "");
  const { runs } = stack.outlast;
  const { pending_approvals } = await runs.wait((await runs.resume("last")).id);
  expect(pending_approvals[0].preview).toContain("There is no record of the tests");
});

test("an agent that gives up ends the attempts, and is heard", async ({ stack }) => {
  brokenProject(stack);
  stack.model.script([
    call("give_up", { reason: "The API is not ours." }),
    call("run_shell", { command: FIX }),
    say("Done."),
  ]);
  const { runs } = stack.outlast;
  const { id } = await start(stack);
  const words = expect.stringContaining("The agent gave up: The API is not ours.");
  expect(await runs.wait(id)).toMatchObject({ status: "failed", iterations: 1, cause: words, answer: words });
  await runs.send(id, "It is ours now.");
  await runs.resume(id);
  expect(await runs.wait(id)).toMatchObject({ status: "completed", iterations: 2 });
  expect(stack.model.requests[1].last).toContain("It is ours now.");
});

test("a missed goal that 0.1.0 stored as completed is shown as failed, and carries on", async ({ stack }) => {
  brokenProject(stack);
  attemptsRun(stack, (prompt) => (prompt.includes("attempt 1 ") ? "touch tried" : FIX));
  await once(stack, { gate: GATE });
  const { runs, session } = stack.outlast;
  const { id } = await runs.get("last");
  const store = await session.store();
  const old = JSON.stringify({ ...(await store.runs.get(id)), status: "completed", cause: null, blocked: undefined });
  await store.journal.transact(async ({ db }) => {
    await db.updateTable("runs").set({ status: "completed", state: old }).where("id", "=", id).execute();
    await db.deleteFrom("events").where("run", "=", id).where("type", "=", "tests_recorded").execute();
  });
  expect(await runs.list({ here: true, statuses: ["completed"] })).toEqual([]);
  expect(await runs.list({ here: true, statuses: ["failed"] })).toMatchObject([{ id, status: "failed" }]);
  await runs.resume(id);
  expect(await runs.wait(id)).toMatchObject({ status: "completed", iterations: 2 });
});

test("with no terminal, changed tests are refused with advice that applies to them", async ({ stack }) => {
  brokenProject(stack);
  attemptsRun(stack, () => LOOSEN);
  const flags = ["--model", "local/m", "--approve", "auto", "--sandbox", "process", "--max-iter", "1"];
  const { stderr, exitCode } = await stack.cli("until", "Fix it", "--gate", GATE, ...flags);
  expect(exitCode).toBe(1);
  expect(stderr).toMatch(/Only a person can accept changed tests.*outlast resume \w+` in a terminal/s);
  expect(stderr).not.toContain("--allow-host");
});
