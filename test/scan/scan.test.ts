import { existsSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { Repo } from "../support/graph-repo.js";
import { call, held, httpError, say, together } from "../support/model-server.js";
import { DONE, FILES, LEDGER, project, report, sarifProblems, scan, start, states, taskOf } from "../support/scans.js";
import { test } from "../support/stack.js";

function checkouts({ home }) {
  const folder = join(home, "state/scratch");
  return existsSync(folder) ? readdirSync(folder) : [];
}

test("a review that does not end with finish_review is incomplete, and its findings are kept", async ({ stack }) => {
  const repo = project();
  const prose = say("Line 2 divides by zero.");
  const cli = (...args) => stack.cli("scan", "--no-verify", "--model", "local/m", ...args, { cwd: repo.dir });
  stack.model.script([prose, report("ledger.py", 2), prose]);
  const early = await cli();
  expect(stack.model.requests[1].last).toContain("report_finding");
  expect(early.exitCode).toBe(3);
  expect(early.stdout).toMatch(
    /^Incomplete: read 0 of 2 files.*New:\n {2}ledger.py:2.*Not reviewed:\n {2}app.py: .*divides/s,
  );

  stack.model.script([report("app.py", 1, { code: "eval(text)" }), DONE, prose, prose]);
  const refused = await cli("--format", "sarif");
  expect(stack.model.requests.at(-3).last).toContain("code does not quote line 1");
  const log = JSON.parse(refused.stdout);
  const [{ invocations, results, properties }] = log.runs;
  expect([refused.exitCode, sarifProblems(log), invocations[0].executionSuccessful]).toEqual([3, [], false]);
  expect([results.length, properties.coverage.incomplete.length]).toEqual([1, 2]);
  expect(JSON.stringify(invocations[0].toolExecutionNotifications)).toContain('"uri":"ledger.py"');

  const late = report("app.py", 4, { code: "share(1, 0)" });
  const whole = await scan(stack, repo, [together(DONE, late), DONE]);
  expect(states(whole)).toEqual(["new app.py:4", "open ledger.py:2"]);
  expect(whole).toMatchObject({
    range: { from: null },
    coverage: { reviewed: ["app.py", "ledger.py"], incomplete: [] },
  });

  repo.commit({ "ledger.py": LEDGER.replace("people\n", "people  # checked\n") });
  await stack.outlast.scans.dismiss(whole.findings[0].fingerprint, { root: repo.dir });
  stack.model.script([DONE]);
  const silent = await cli("--fail-on", "high");
  expect([silent.exitCode, silent.stdout]).toEqual([1, expect.stringMatching(/0 fixed.*Unknown.*ledger.py:2/s)]);
});

test("a secret file is a finding with no model call, and odd source is read whole", async ({ stack }) => {
  const repo = project();
  const pem = (kind) => `-----BEGIN ${kind}-----\nAAAA\n-----END ${kind}-----\n`;
  repo.commit({ "deploy.pem": pem("PRIVATE KEY"), "ca.pem": pem("CERTIFICATE"), ".env.production": "A=hunter2\n" });
  const secrets = await scan(stack, repo, [], { from: "HEAD~" });
  expect([states(secrets), stack.model.requests]).toEqual([["new deploy.pem:1", "new .env.production:1"], []]);
  expect(JSON.stringify(secrets)).not.toMatch(/hunter2|AAAA/);

  repo.commit({
    "deploy.pem": null,
    "nul.js": "// \0\neval(first);\n",
    "wide.js": `${"pad();".repeat(200)}eval(second);\n`,
    "windows.ps1": Buffer.from("\ufeffiex $third\r\n", "utf16le"),
  });
  const reports = together(
    report("nul.js", 2, { code: "eval(first);" }),
    report("wide.js", 1, { code: "eval(second)" }),
    report("windows.ps1", 1, { code: "iex $third" }),
  );
  expect(states(await scan(stack, repo, [reports, DONE]))).toEqual([
    "fixed deploy.pem:1",
    "open .env.production:1",
    "new nul.js:2",
    "new wide.js:1",
    "new windows.ps1:1",
  ]);
  expect(taskOf(stack.model.requests[0])).toMatch(/eval\(first\).*eval\(second\).*iex \$third/s);
});

test("a reviewer is given the users of a renamed function and of a moved folder", async ({ stack }) => {
  const repo = project({
    ...FILES,
    "README.md": "Call share.\n".repeat(20),
    "billing/tax.js": "export const rate = 1;\n",
    "shop.js": 'import "./billing/tax.js";\n',
  });
  repo.git("mv", "billing", "finance");
  repo.commit({ "ledger.py": LEDGER.replace("share", "portion") });
  await scan(stack, repo, [DONE], { since: "HEAD~" });
  expect(taskOf(stack.model.requests[0])).toContain("app.py:4 return share(1, 0)");
  expect(taskOf(stack.model.requests[0])).toContain('shop.js:1 import "./billing/tax.js";');
});

test("a finding is announced once, follows its line, and is later shown as fixed", async ({ stack }) => {
  const repo = project({ ...FILES, "yarn.lock": "hunter2\n", "logo.png": "\0PNG" });
  repo.write({ "ledger.py": "uncommitted" });
  const wrong = together(
    report("ledger.py", 9),
    report("gone.py", 1),
    report(".git/HEAD", 1),
    call("mark_fixed", { id: "x" }),
    call("create_file", { path: "a", text: "b" }),
  );
  const first = await scan(stack, repo, [wrong, together(report("ledger.py", 2), report("./ledger.py", 2)), DONE], {
    id: "scan",
  });
  expect(states(first)).toEqual(["new ledger.py:2"]);
  expect(first.answer).toContain("ledger.py:2 high: Divides by zero.");
  expect(first.skipped.map(({ path }) => path)).toEqual(["logo.png", "yarn.lock"]);
  expect(taskOf(stack.model.requests[0])).not.toMatch(/hunter2|uncommitted/);
  expect((await stack.events("scan/1.1", "result")).map(({ error }) => error)).toEqual([
    true,
    true,
    true,
    true,
    true,
    false,
    false,
    false,
  ]);
  repo.write({ "ledger.py": LEDGER });

  const idle = await scan(stack, repo, []);
  expect([idle.changed, states(idle), stack.model.requests]).toEqual([false, ["open ledger.py:2"], []]);
  expect(idle.answer).not.toContain("Divides");

  const [{ fingerprint }] = first.findings;
  repo.commit({ "other.py": "x = 1\n" });
  expect(states(await scan(stack, repo, [call("mark_fixed", { id: fingerprint }), DONE]))).toEqual([
    "open ledger.py:2",
  ]);

  repo.commit({ "ledger.py": null, "books.py": `import os\n${LEDGER}` });
  const moved = await scan(stack, repo, [report("books.py", 3, { message: "Division by zero." }), DONE]);
  expect(moved.findings).toMatchObject([{ fingerprint, state: "open", path: "books.py", line: 3 }]);

  repo.commit({ "books.py": `import os\n${LEDGER.replace("\n", "\n    assert people\n")}` });
  const afterFix = await scan(stack, repo, [call("mark_fixed", { id: fingerprint }), DONE]);
  expect(taskOf(stack.model.requests[0])).toContain("Open finding: books.py:4 high");
  expect(afterFix.answer).toMatch(/Fixed:\n {2}books.py:4/);
  expect((await scan(stack, repo, [])).findings).toEqual([]);
  expect([repo.git("status", "--porcelain"), repo.git("for-each-ref", "--format=%(refname)")]).toEqual([
    "",
    "refs/heads/main",
  ]);
  await expect.poll(() => checkouts(stack)).toEqual([]);
});

test("the command gives the graph's view, valid SARIF and an exit code, and honours a dismissal", async ({ stack }) => {
  const repo = project();
  repo.git("checkout", "-b", "work");
  repo.commit({ "ledger.py": LEDGER.replace("/", "//"), "-é #1.py": "\ufeffa = 1\r\nb = 2\r\n" });
  stack.model.script([
    together(
      report("ledger.py", 2, { code: "return total // people" }),
      report("-é #1.py", 2, { code: "b = 2", severity: "low", message: "{0} \x1b[2J" }),
    ),
    DONE,
  ]);
  const cli = (...args) => stack.cli(...args, { cwd: repo.dir, env: { OUTLAST_MODEL: "local/m" } });
  const first = await cli("scan", "--no-verify", "--since", "main", "--format", "sarif", "--fail-on", "high");
  expect(first.exitCode).toBe(1);
  expect(taskOf(stack.model.requests[0])).toContain("ledger.py::share is used by app.py:4 main");
  const log = JSON.parse(first.stdout);
  expect(sarifProblems(log)).toEqual([]);
  expect(sarifProblems({ ...log, runs: [{}] })).not.toEqual([]);
  const [severe, minor] = log.runs[0].results;
  expect(minor.locations[0].physicalLocation.artifactLocation.uri).toBe("-%C3%A9%20%231.py");

  expect((await cli("findings", "--dismiss", severe.partialFingerprints["outlast/v1"].slice(0, 8))).exitCode).toBe(0);
  const second = await cli("scan", "--no-verify", "--fail-on", "high");
  expect(second.exitCode).toBe(0);
  expect(second.stdout).toMatch(
    /^Read 3 files of work .*1 new.*\n\nNew:\n {2}-é #1.py:2 low: \{0\} \\x1b\[2J \[\w+\]$/,
  );
  expect((await cli("findings")).stdout).toMatch(/^Open on work \(review\):\n.*\n\nDismissed on work/);
});

test("a large change is shared out whole, and a failure or a limit leaves the mark and keeps what was read", async ({
  stack,
}) => {
  const lines = Array.from({ length: 900 }, (_, index) => `value_${index} = ${index}`);
  const repo = project({ "big.py": `${lines.join("\n")}\n` });
  const failing = (request) => (taskOf(request).includes("value_899 ") ? httpError(401) : DONE);
  const failed = await scan(stack, repo, failing, { context: 4096 });
  expect(failed).toMatchObject({ status: "failed", cause: expect.stringContaining("The mark stays") });
  const given = stack.model.requests.flatMap((request) => taskOf(request).match(/value_\d+ = \d+/g));
  expect(given.sort()).toEqual(lines.sort());

  stack.model.script([report("big.py", 1, { code: "value_0 = 0" }), DONE]);
  stack.model.requests.length = 0;
  await stack.outlast.runs.resume(failed.id);
  expect(states(await stack.outlast.runs.wait(failed.id))).toEqual(["new big.py:1"]);
  expect(stack.model.requests).toHaveLength(2);

  const capped = await scan(stack, repo, [call("view_file", { path: "big.py", end: 1 }), DONE], {
    context: 16000,
    maxSteps: 1,
    preset: "todos",
  });
  expect(capped).toMatchObject({ status: "limit", coverage: { incomplete: [{ path: "big.py" }] } });
  await stack.outlast.runs.resume(capped.id, { maxSteps: "auto" });
  expect(await stack.outlast.runs.wait(capped.id)).toMatchObject({ status: "completed", range: { from: null } });
  expect(stack.model.requests.at(-1).last).toContain("value_0 = 0");
});

test("a file over the size limit is not read when it is deleted or cut down either", async ({ stack }) => {
  const large = "a row of data\n".repeat(40_000);
  const repo = project({ "deleted.csv": large, "cut.csv": `header\n${large}` });
  repo.git("checkout", "-b", "work");
  repo.commit({ "deleted.csv": null, "cut.csv": "header\n" });
  const { skipped } = await scan(stack, repo, [DONE], { since: "main" });
  expect(stack.model.requests.length).toBe(1);
  expect(taskOf(stack.model.requests[0])).toMatch(/## cut.csv \(changed\)\n1\+ header$/);
  expect(skipped).toEqual([{ path: "deleted.csv", reason: "over 512 KB" }]);
});

test("--fetch follows a remote through a force-push, and a lost remote or folder is a plain failure", async ({
  stack,
}) => {
  const origin = project();
  const clone = origin.beside("clone");
  origin.git("clone", origin.dir, clone.dir);
  const before = clone.git("rev-parse", "HEAD", "origin/main");
  origin.commit({ "new.py": "a = 1\n" });
  expect(states(await scan(stack, clone, [report("new.py", 1, { code: "a = 1" }), DONE], { fetch: true }))).toEqual([
    "new new.py:1",
  ]);

  origin.git("reset", "--hard", "HEAD~");
  const rewritten = await scan(stack, clone, [DONE], { fetch: true });
  expect([states(rewritten), rewritten.answer]).toEqual([
    ["fixed new.py:1"],
    expect.stringContaining("History was rewritten"),
  ]);
  expect(clone.git("rev-parse", "HEAD", "origin/main")).toBe(before);

  renameSync(origin.dir, `${origin.dir}-gone`);
  expect(await scan(stack, clone, [], { fetch: true })).toMatchObject({
    status: "failed",
    cause: expect.stringContaining("origin/main could not be fetched"),
  });

  const reply = held(DONE);
  const id = await start(stack, clone, [reply]);
  await reply.reached;
  renameSync(clone.dir, `${clone.dir}-gone`);
  reply.release();
  expect(await stack.outlast.runs.wait(id)).toMatchObject({
    status: "failed",
    cause: expect.stringContaining("is gone"),
  });
});

test("a scan of one folder outlives its worker, announces once and leaves no checkout", async ({ stack }) => {
  const repo = project({ "lib/ledger.py": LEDGER, "app.py": "outside = 1\n" });
  const closing = held(DONE);
  const id = await start(stack, repo, [report("ledger.py", 2), closing], { root: join(repo.dir, "lib") });
  expect(taskOf(await closing.reached)).not.toContain("outside");
  const [root] = (await stack.outlast.runs.get(`${id}/1.1`)).roots;
  expect(readFileSync(join(root, "ledger.py"), "utf8")).toBe(LEDGER);
  await stack.kill("worker");
  closing.release();
  expect(states(await stack.outlast.runs.wait(id))).toEqual(["new lib/ledger.py:2"]);
  await expect.poll(() => existsSync(root)).toBe(false);
});

test("a scan that cannot work is refused before it starts", async ({ stack }) => {
  const repo = project();
  const refusals = [
    [{ root: stack.dir }, /needs a git repository/],
    [{ root: Repo.create().dir }, /no commit yet/],
    [{ since: "nowhere" }, /--since: no branch, tag or commit/],
    [{ from: "nowhere" }, /--from: no branch, tag or commit/],
    [{ from: "main", since: "main" }, /takes no --from/],
    [{ branch: "--all" }, /--branch: must name/],
    [{ fetch: true }, /main is on no remote/],
    [{ prompt: " " }, /--prompt: must not be empty/],
  ];
  for (const [options, message] of refusals) await expect(start(stack, repo, [], options)).rejects.toThrow(message);
  await expect(stack.outlast.scans.dismiss("abc", { root: repo.dir })).rejects.toThrow(/No finding/);
});
