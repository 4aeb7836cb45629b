import { createServer } from "node:http";
import { expect, onTestFinished } from "vitest";
import { bug, buggy, expectUntouched, FIX, script, TEST } from "../support/fixes.js";
import { report } from "../support/scans.js";
import { test } from "../support/stack.js";
import { GATE } from "../support/work.js";

const OTHERS = { "sum.sh": "echo $(($1 - $2))\n", "odd.sh": "echo perhaps\n", "fine.sh": "echo certainly\n" };
const other = (path, severity) => report(path, 1, { code: OTHERS[path], severity, message: `${path} is wrong.` });
const fixesOf = ({ findings }) => Object.fromEntries(findings.map(({ path, fix }) => [path, fix]));
const branches = (git) => git("branch", "--format=%(refname:short)", "--list", "outlast/*");
const fixing = (stack) => stack.model.requests.filter(({ messages }) => messages[0].text.startsWith("Fix the problem"));

test("a schedule fixes what is confirmed within its limits, and the next beat takes up only what they cut off", async ({
  stack,
}) => {
  const git = buggy(stack, { ...OTHERS, ".env": "TOKEN=abc\n" });
  const { schedules, changes } = stack.outlast;
  const reports = [other("sum.sh", "medium"), bug(), other("odd.sh", "low"), other("fine.sh", "critical")];
  const sum = `echo 'echo $(($1 + $2))' > sum.sh; echo 'test $(sh sum.sh 1 2) = 3' > tests/sum.sh`;
  const attempts = (task) => [task.includes("share.sh") ? `${FIX}; ${TEST}` : task.includes("sum.sh") ? sum : "true"];
  script(stack, attempts, { reports, verdict: (task) => (task.includes("fine.sh is wrong") ? "unsure" : "confirmed") });
  const flags = ["--every", "1d", "--scan", "--fix", "--model", "local/m"];
  expect(await stack.cli("schedule", "add", "night", ...flags)).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("--gate"),
  });
  await expect(stack.outlast.scans.start({ model: "local/m", fix: true, gate: GATE, verify: false })).rejects.toThrow(
    "--no-verify",
  );
  // The reviewer takes 5 steps, the verifiers 4 and the first fix 2, which leaves the second fix one short.
  await stack.cli("schedule", "add", "night", ...flags, "--gate", GATE, "--max-steps", "12");

  const first = await schedules.trigger("night");

  const cutOff = { branch: null, proved: false, cause: "Reached the limit of 12 steps." };
  const { "share.sh": proved, ...rest } = fixesOf(first);
  expect(proved).toMatchObject({ proved: true, branch: expect.stringMatching(/^outlast\/fix-share-\w{12}$/) });
  expect(rest).toMatchObject({ "sum.sh": cutOff, "odd.sh": cutOff, "fine.sh": undefined, ".env": undefined });
  expect(first.note).toMatchObject({ status: "news", text: expect.stringContaining(proved.branch) });
  expect(first.note.text).toMatch(/Not fixed:\n.*sum\.sh.*limit of 12 steps/);
  expect(branches(git)).toBe(proved.branch);
  await expectUntouched(stack, git);

  const second = await schedules.trigger("night");

  expect(fixesOf(second)).toMatchObject({
    "share.sh": proved,
    "sum.sh": { proved: true },
    "odd.sh": { proved: false, cause: expect.stringContaining("changed nothing") },
  });
  expect(second.note).toMatchObject({ status: "news", text: expect.not.stringMatching(/is wrong|fix-share/) });

  stack.model.requests.length = 0;
  expect((await schedules.trigger("night")).note.status).toBe("quiet");
  expect(stack.model.requests).toEqual([]);
  expect((await changes.diff(proved.run)).files).toHaveLength(2);
  expect(await stack.json("merge", proved.run)).toMatchObject({ outcome: "fast_forward", branch: proved.branch });
  await schedules.remove("night");
  // The work that was cut off is kept, and a fix that changed nothing leaves nothing.
  expect((await stack.json("rm", first.id)).kept_branches).toEqual([expect.stringMatching(/^refs\/outlast\/work\//)]);
  expect((await stack.json("rm", second.id)).kept_branches).toEqual([]);
  expect(git("for-each-ref", "refs/outlast/work").split("\n")).toHaveLength(1);
  expect((await stack.cli("findings")).stdout).toContain(`a proved fix is on: ${proved.branch}`);
});

test("a scan whose gate is red announces its findings, and fixes them once it is green", async ({ stack }) => {
  buggy(stack);
  script(stack, [`${FIX}; ${TEST}`]);
  const scan = (gate) => stack.cli("scan", "--fix", "--gate", gate, "--model", "local/m");

  const red = await scan("false");

  expect(red).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(/1 new.*Not fixed:.*red at the base/s) });
  expect(fixing(stack)).toEqual([]);
  expect((await scan(GATE)).stdout).toMatch(/Proved fixes:\n.*outlast\/fix-share-/);
});

test("a scan and its fix repeat nothing when the worker is killed at each stage", async ({ fresh }) => {
  const git = buggy(fresh);
  await fresh.outlast.service.start();
  // The set-up, the agent's command and the gate each call this. Each of the calls that it names outlives a worker.
  const calls = [];
  const stages = ["set-up 1", "gate 1", "agent 1", "gate 3", "gate 4", "gate 8"];
  const server = createServer(async ({ url }, response) => {
    const name = url.slice(1);
    calls.push(name);
    if (stages.includes(`${name} ${calls.filter((each) => each === name).length}`)) await fresh.kill("worker");
    response.end();
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await expect.poll(() => server.listening).toBe(true);
  const tell = (name) => `curl -s --noproxy '*' http://127.0.0.1:${server.address().port}/${name}`;
  script(fresh, [`${tell("agent")}; ${FIX}; ${TEST}`]);

  const flags = ["--fix", "--gate", `${tell("gate")}; ${GATE}`, "--setup", tell("set-up"), "--model", "local/m"];
  const run = await fresh.json("scan", ...flags, { env: { OUTLAST_SANDBOX: "process" } });

  expect(run).toMatchObject({ status: "completed", findings: [{ state: "new", fix: { proved: true } }] });
  expect(["gate", "agent"].map((name) => calls.filter((each) => each === name).length)).toEqual([8, 1]);
  expect(fixing(fresh)).toHaveLength(2);
  expect(git("rev-list", "--count", `main..${branches(git)}`)).toBe("1");
  await expectUntouched(fresh, git);
});
