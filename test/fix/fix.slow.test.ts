import { createServer } from "node:http";
import { expect } from "vitest";
import { saveFix } from "../../dist/lib/kinds/fix/queries/fixes.js";
import { bug, buggy, expectUntouched, FIX, found, MESSAGE, prompts, script, TEST } from "../support/fixes.js";
import { test } from "../support/stack.js";
import { GATE } from "../support/work.js";

const fix = (stack, id, ...flags) => stack.cli("fix", id, "--model", "local/m", "--gate", GATE, ...flags);
const branches = (git) => git("branch", "--format=%(refname:short)").split("\n");

async function fixed(stack, id, options = {}) {
  const { scans, runs } = stack.outlast;
  return runs.wait((await scans.fix(id, { model: "local/m", gate: GATE, ...options })).id);
}

test("a proved fix is one commit on a branch, which outlasts its run and can be merged", async ({ stack }) => {
  // The gate tests a build, and the new test goes into a file that exists.
  const git = buggy(stack, { "tests/share.sh": 'test "$(sh built.local 4 2)" = 2\n' });
  script(stack, [`${FIX}; echo 'test "$(sh built.local 4 0)" = 0' >> tests/share.sh`]);
  const id = await found(stack);

  const { stdout, stderr, exitCode } = await fix(
    stack,
    id.slice(0, 5),
    "--id",
    "f1",
    "--setup",
    "cp share.sh built.local",
    "--json",
  );

  const proved = { branch: "outlast/f1", proved: true };
  expect(JSON.parse(stdout), stderr).toMatchObject({ status: "completed", ...proved, fix: proved });
  expect(exitCode).toBe(0);
  expect(prompts(stack)).toEqual([expect.stringMatching(new RegExp(`<unverified [^<]*${MESSAGE}\\n</unverified>`))]);
  expect(git("log", "--format=%s", "main..outlast/f1")).toBe("Fix share.sh:1: Divides by zero");
  await expectUntouched(stack, git);
  expect((await stack.cli("show", "f1")).stdout).toMatch(/on the old code, it fails:.*tests\/share.sh failed/s);
  expect((await stack.outlast.changes.diff("f1")).files.map(({ path }) => path)).toEqual([
    "share.sh",
    "tests/share.sh",
  ]);

  // A later fix is offered until this one is merged in its place.
  const store = await stack.outlast.session.store();
  const commit = git("commit-tree", "-p", "main", "-m", "Another fix", "outlast/f1^{tree}");
  git("branch", "outlast/later", commit);
  await saveFix(store, stack.dir, id, { branch: "outlast/later", proved: true, run: "later", commit });
  expect(await stack.outlast.scans.findings()).toMatchObject([{ fix: { run: "later" } }]);

  expect(await stack.json("merge", "f1")).toMatchObject({ outcome: "fast_forward", into: "main" });
  expect(stack.readFile("share.sh")).toContain("echo 0");
  await stack.cli("rm", "f1");
  expect(await stack.json("findings")).toMatchObject([
    { fingerprint: id, fix: { ...proved, run: "f1", merged_into: "main" } },
  ]);
});

test("work that proves nothing goes back with the evidence, fails the run, and can be resumed", async ({ stack }) => {
  const git = buggy(stack);
  script(stack, [
    FIX,
    "echo true > tests/zero.sh",
    "git checkout -q HEAD share.sh",
    TEST,
    "echo 'echo 0' > share.sh",
    `git checkout -q HEAD share.sh; ${FIX}; echo true > helper.sh; echo 'cat helper.sh' > tests/zero.sh`,
    `rm helper.sh; ${TEST}`,
  ]);
  const id = await found(stack);

  const { stdout, exitCode } = await fix(stack, id, "--id", "f2", "--max-iter", "2", "--json");

  const unproved = { branch: null, proved: false };
  const cause = expect.stringContaining("Not proved after 2 attempts. Its test cannot fail");
  expect([exitCode, JSON.parse(stdout)]).toMatchObject([1, { status: "failed", ...unproved, fix: unproved, cause }]);
  expect(await stack.outlast.scans.findings()).toMatchObject([{ fix: { ...unproved, cause } }]);
  expect(branches(git)).toEqual(["main"]);
  await expectUntouched(stack, git);
  await expect(stack.outlast.changes.merge("f2")).rejects.toThrow("has proved no fix");

  await stack.outlast.runs.send("f2", "Try zero people.");
  await stack.outlast.runs.resume("f2", { maxIter: 5 });
  expect(await stack.outlast.runs.wait("f2")).toMatchObject({ status: "completed", proved: true, cause: null });
  expect(prompts(stack).slice(1)).toEqual(
    [
      /has no test.*share\.sh/s,
      /cannot fail.*Try zero people/s,
      /has no fix.*tests\/zero\.sh/s,
      /gate is red.*tests\/zero\.sh failed/s,
      /gate is red.*tests\/share\.sh failed/s,
      /for lack of helper, which the fix adds/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect((await stack.outlast.scans.findings())[0].fix).toEqual({ branch: "outlast/f2", proved: true, run: "f2" });
});

test("a test that hangs on the old code is no proof, and nor is a weakened one", async ({ stack }) => {
  buggy(stack);
  script(stack, [
    `${FIX}; echo 'sh share.sh 4 0 || sleep 600' > tests/zero.sh`,
    `echo 'echo 0' > share.sh; ${TEST}; echo true > tests/share.sh`,
  ]);

  const { stdout } = await fix(stack, await found(stack), "--max-iter", "2", "--gate-timeout", "8s", "--json");

  expect(prompts(stack)[1]).toContain("the gate timed out, which is no proof");
  expect(JSON.parse(stdout)).toMatchObject({
    proved: false,
    cause: expect.stringContaining("passes only with changes to its tests"),
  });
});

test("a gate that is red, broken or flaky proves nothing, and no attempt is paid for it", async ({
  stack,
  onTestFinished,
}) => {
  const git = buggy(stack);
  script(stack, [`${FIX}; echo true >> tests/share.sh`]);
  const id = await found(stack);
  let [runs, fails] = [0, (_: number) => false];
  const server = createServer((_, response) => response.writeHead(fails(++runs) ? 500 : 200).end()).listen(
    0,
    "127.0.0.1",
  );
  onTestFinished(() => void server.close());
  await expect.poll(() => server.listening).toBe(true);
  const flaky = `${GATE} && curl -sf --noproxy '*' http://127.0.0.1:${server.address().port}`;

  // The gate runs twice at the base, with the fix, with the tests as they were, and then with the tests alone.
  for (const [gate, failing, cause, attempts] of [
    ["echo Broken; false", () => false, /red at the base.*Broken/s, 0],
    ["no-such-runner", () => false, /no-such-runner, which is not on PATH/, 0],
    [flaky, (run) => run % 2 === 0, /flaky.*at the base/, 0],
    [flaky, (run) => run === 3, /flaky.*with the fix\./, 1],
    [flaky, (run) => run === 4, /flaky.*as they were/, 1],
    [flaky, (run) => run === 5, /flaky.*tests alone/, 1],
    [flaky, (run) => run >= 5, /flaky.*at the base/, 1],
  ]) {
    [runs, fails, stack.model.requests.length] = [0, failing, 0];
    const run = await fixed(stack, id, { gate, sandbox: "process" });

    expect(run).toMatchObject({ status: "failed", branch: null, proved: false, cause: expect.stringMatching(cause) });
    expect(stack.model.requests).toHaveLength(attempts * 2);
  }
  expect(branches(git)).toEqual(["main"]);
  await expectUntouched(stack, git);
});

test("a fix that cannot start says why", async ({ stack }) => {
  const git = buggy(stack, { ".env": "TOKEN=abc\n" });
  script(stack, [], { reports: [bug()] });
  await found(stack);
  const all = await stack.outlast.scans.findings();
  const [secret, id] = [".env", "share.sh"].map((name) => all.find(({ path }) => path === name).fingerprint);
  git("branch", "mine");

  await expect(fixed(stack, secret)).rejects.toThrow(".env is a committed secret");
  await expect(fixed(stack, "nothing")).rejects.toThrow('has the id "nothing"');
  await expect(fixed(stack, id, { gate: undefined })).rejects.toThrow("--gate");
  await expect(fixed(stack, id, { branch: "mine" })).rejects.toThrow("The branch mine exists");
  await expect(fixed(stack, id, { root: "tests" })).rejects.toThrow("share.sh is outside");
  // No system takes an argument this long.
  const failed = await fixed(stack, id, { setup: `true ${"x".repeat(2 ** 21)}` });
  expect(failed.cause).toContain("The set-up did not start");

  // Of two that are asked for at once, one begins.
  const { scans, runs } = stack.outlast;
  const both = await Promise.allSettled([1, 2].map(() => scans.fix(id, { model: "local/m", gate: "sleep 600" })));
  const [{ value: begun }, { reason }] = both.sort((a, b) => a.status.localeCompare(b.status));
  const refusal = `Run ${begun.id} is already fixing this finding.`;
  expect(reason.message).toContain(refusal);
  await expect(runs.resume(failed.id)).rejects.toThrow(refusal);
  await runs.stop(begun.id);
  await runs.wait(begun.id);
  expect((await scans.findings()).filter(({ fixing }) => fixing)).toEqual([]);
  await expectUntouched(stack, git);
  git("branch", "-m", "main", "trunk");
  await expect(fixed(stack, id)).rejects.toThrow("main, which is gone");
});
