import { expect } from "vitest";
import { call, held, httpError, say, together } from "../support/model-server.js";
import {
  byRole,
  DONE,
  FILES,
  isVerifier,
  judge,
  LEDGER,
  project,
  report,
  scan,
  start,
  taskOf,
} from "../support/scans.js";
import { test } from "../support/stack.js";

const ON = { verify: true };
const verdicts = ({ findings }) =>
  findings.map(({ state, verdict, path, line }) => `${state} ${verdict} ${path}:${line}`);
const onApp = (more) => report("app.py", 4, { code: "share(1, 0)", ...more });
const below = async (stack, id) => JSON.parse((await stack.cli("show", id, "--json")).stdout).children;
const verifiers = (stack) => stack.model.requests.filter((request) => isVerifier(request) && request.position === 0);

test("only what a verifier does not reject is announced or fails a check", async ({ stack }) => {
  const repo = project({ "a.py": "one = 1\ntwo = 2\nthree = 3\nfour = 4\nfive = 5\n" });
  const claims = ["one = 1", "two = 2", "three = 3", "four = 4", "five = 5"].map((code, index) =>
    report("a.py", index + 1, { code, message: `Claim ${index + 1}.`, severity: index === 1 ? "critical" : "high" }),
  );
  const prose = say("It looks fine.");
  const replies = [
    [judge("confirmed")],
    [judge("Rejected", { caused_by_change: "" })],
    [judge("unsure", { duplicate_of: "none" })],
    [prose, prose],
    httpError(400),
  ];
  const verifier = (request) => replies[Number(/Claim (\d)/.exec(taskOf(request))[1]) - 1];
  stack.model.script(byRole([together(...claims), DONE], verifier));
  const cli = (...args) => stack.cli(...args, { cwd: repo.dir });
  const flags = ["--model", "local/m", "--verify-model", "local/strong", "--fail-on", "critical"];
  const first = await cli("scan", ...flags, "--id", "first");
  expect(first.exitCode).toBe(0);
  expect(first.stdout).toMatch(/4 new, 0 fixed, 0 still open, 1 rejected/);
  expect(first.stdout).toMatch(
    /Claim 1.*\n +confirmed: .*\n.*Claim 3.*\n +unsure: .*\n.*Claim 4.*\n +unverified: .*looks fine/,
  );
  expect(first.stdout).not.toContain("Claim 2");
  expect(verdicts(await stack.outlast.runs.get("first"))).toEqual([
    "new rejected a.py:2",
    "new confirmed a.py:1",
    "new unsure a.py:3",
    "new unverified a.py:4",
    "new unverified a.py:5",
  ]);
  for (const request of verifiers(stack)) {
    expect([request.model, taskOf(request).match(/Claim \d/g).length]).toEqual(["strong", 1]);
    expect(request.tools.join()).not.toMatch(/report_finding|shell|create/);
  }
  expect((await cli("findings")).stdout).toMatch(/^(?!.*Claim 2).*rejected 1 finding/s);
  expect((await cli("findings", "--rejected")).stdout).toMatch(/Rejected on main.*\n.*Claim 2/);

  // Its model never answered for the fifth.
  await scan(stack, repo, [judge("rejected")], ON);
  expect(verifiers(stack).map(taskOf)).toEqual([expect.stringContaining("Claim 5")]);
  const idle = await scan(stack, repo, [], ON);
  expect([idle.changed, stack.model.requests]).toEqual([false, []]);

  repo.commit({ "b.py": "other = 1\n" });
  const again = await scan(stack, repo, byRole([DONE], [judge("rejected")]), ON);
  expect(
    verifiers(stack)
      .map((request) => /Claim \d/.exec(taskOf(request))[0])
      .sort(),
  ).toEqual(["Claim 4"]);
  expect(again.answer).toMatch(/0 new, 0 fixed, 2 still open/);
});

test("a verdict is asked for again when a caller, or a file that its verifier read, changes", async ({ stack }) => {
  const repo = project({ ...FILES, "limits.cfg": "people = 0\n" });
  const reading = [call("view_file", { path: "limits.cfg" }), judge("rejected")];
  const first = await scan(stack, repo, byRole([report("ledger.py", 2), DONE], reading), ON);
  expect(verdicts(first)).toEqual(["new rejected ledger.py:2"]);
  expect(taskOf(verifiers(stack)[0])).toContain("used by app.py::main");
  const after = (files, verdict) => {
    repo.commit(files);
    return scan(stack, repo, byRole([DONE], [judge(verdict)]), ON);
  };

  expect(verdicts(await after({ "other.py": "x = 1\n" }, "confirmed"))).toEqual(["open rejected ledger.py:2"]);
  repo.commit({ "other.py": "x = 2\n" });
  const insisted = await scan(stack, repo, byRole([report("ledger.py", 2), DONE], reading), ON);
  expect([verdicts(insisted), verifiers(stack).length]).toEqual([["open rejected ledger.py:2"], 1]);
  const revived = await after({ "limits.cfg": "people = any\n" }, "confirmed");
  expect([verdicts(revived), revived.answer]).toEqual([
    ["new confirmed ledger.py:2"],
    expect.stringContaining("Divides"),
  ]);

  const caller = "from ledger import share\n\ndef job():\n    return share(2, 1)\n";
  const called = await after({ "job.py": caller }, "confirmed");
  expect([verdicts(called), verifiers(stack).length]).toEqual([["open confirmed ledger.py:2"], 1]);

  const guarded = await after({ "app.py": "def main():\n    return 0\n" }, "rejected");
  expect(guarded.answer).toMatch(/Fixed:\n {2}ledger.py:2.*\n +it no longer holds: /);
  expect(await stack.outlast.scans.findings({ root: repo.dir })).toEqual([]);
});

test("no verdict is paid for again while the mark is held, and none on a file that has become a secret", async ({
  stack,
}) => {
  const repo = project({ ...FILES, "huge.js": "pad();\n".repeat(400_000) });
  const first = await scan(stack, repo, byRole([report("ledger.py", 2), DONE], [judge("confirmed")]), ON);
  const repeat = await scan(stack, repo, [], ON);
  expect([first.status, verdicts(repeat), stack.model.requests]).toEqual([
    "failed",
    ["open confirmed ledger.py:2"],
    [],
  ]);

  repo.commit({ "huge.js": null, "ledger.py": null, "prod.env": `${LEDGER}A=hunter2\n` });
  expect(verdicts(await scan(stack, repo, [DONE], ON))).toContain("unknown confirmed prod.env:2");
  expect(stack.model.requests.filter(isVerifier)).toEqual([]);
});

test("a duplicate is merged, and comes back if it outlives its original", async ({ stack }) => {
  const repo = project();
  const reports = [together(report("ledger.py", 2), onApp({ message: "Passes nobody.", severity: "medium" })), DONE];
  const merging = (request) =>
    request.tools.includes("other_findings")
      ? [call("other_findings"), ({ last }) => judge("confirmed", { duplicate_of: last.split(" ")[0] })]
      : [judge("confirmed")];
  const first = await scan(stack, repo, byRole(reports, merging), ON);
  expect(first.findings).toMatchObject([{ path: "ledger.py", duplicates: [{ path: "app.py", line: 4 }] }]);
  expect(first.answer).toMatch(/1 new.*also reported at: app.py:4/s);
  expect(await stack.outlast.scans.findings({ root: repo.dir })).toHaveLength(1);

  repo.commit({ "ledger.py": LEDGER.replace("/ people", "/ (people or 1)") });
  const fixing = [call("mark_fixed", { id: first.findings[0].fingerprint }), DONE];
  expect(verdicts(await scan(stack, repo, byRole(fixing, [judge("confirmed")]), ON))).toEqual([
    "fixed confirmed ledger.py:2",
    "new confirmed app.py:4",
  ]);
});

test("a finding that a limit leaves unverified is announced, and the next scan verifies it", async ({ stack }) => {
  const repo = project();
  const script = byRole([together(report("ledger.py", 2), DONE)], [call("ls"), judge("confirmed")]);
  const cut = await scan(stack, repo, script, { ...ON, maxSteps: 2 });
  expect([cut.status, verdicts(cut)]).toEqual(["completed", ["new unverified ledger.py:2"]]);
  expect(cut.answer).toMatch(/unverified: its verifier was cut short/);
  await expect.poll(async () => (await below(stack, cut.id)).at(-1).status).toBe("stopped");

  const next = await scan(stack, repo, script, ON);
  expect([verdicts(next), next.answer]).toEqual([
    ["open confirmed ledger.py:2"],
    expect.not.stringContaining("Divides"),
  ]);
});

test("verifiers whose quota is spent hold up no review", async ({ stack }) => {
  const names = ["a", "b", "c", "d", "e", "f"].map((name) => `${name}.py`);
  const repo = project(Object.fromEntries(names.map((name) => [name, LEDGER + "filler = 0\n".repeat(600)])));
  const reviewer = (request) => together(report(/^Scan (\S+)\./.exec(taskOf(request))[1], 2), DONE);
  const spent = httpError(429, { code: "insufficient_quota" });
  const done = await scan(stack, repo, byRole(reviewer, spent), { ...ON, context: 16_000, verifyModel: "local/dear" });
  expect([done.status, verdicts(done)]).toEqual(["completed", names.map((name) => `new unverified ${name}:2`)]);
  expect(done.findings[0].verdict_reason).toMatch(/quota|credit/);
});

test("a worker that is killed while it reviews, and again while it verifies, announces each finding once", async ({
  stack,
}) => {
  const repo = project();
  const [reviewed, judged] = [held(DONE), held(judge("confirmed"))];
  const verifier = (request) => (taskOf(request).includes("Passes") ? [judge("rejected")] : [judged]);
  const reports = together(report("ledger.py", 2), onApp({ message: "Passes nobody." }));
  const id = await start(stack, repo, byRole([reports, reviewed], verifier), ON);
  for (const reply of [reviewed, judged]) {
    await reply.reached;
    await stack.kill("worker");
    reply.release();
    await stack.outlast.service.start();
  }
  const done = await stack.outlast.runs.wait(id);
  expect(verdicts(done)).toEqual(["new rejected app.py:4", "new confirmed ledger.py:2"]);
  expect([done.answer.match(/Divides/g).length, (await below(stack, id)).length]).toEqual([1, 3]);
  expect((await scan(stack, repo, [], ON)).answer).not.toContain("Divides");
});
