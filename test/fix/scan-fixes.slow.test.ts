import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { madeUpAddresses } from "../../dist/activities/tools/web/provenance.js";
import { findingCard } from "../../dist/cli/serve/screens/cards.js";
import { bug, buggy, expectUntouched, FIX, script, TEST } from "../support/fixes.js";
import { held, httpError, say } from "../support/model-server.js";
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
    "share.sh": { branch: proved.branch, run: proved.run },
    "sum.sh": { proved: true },
    "odd.sh": { proved: false, cause: expect.stringContaining("changed nothing") },
  });
  expect(second.note).toMatchObject({ status: "news", text: expect.not.stringMatching(/is wrong|fix-share/) });

  stack.model.requests.length = 0;
  expect((await schedules.trigger("night")).note.status).toBe("quiet");
  expect(stack.model.requests).toEqual([]);
  expect((await changes.diff(proved.run)).files).toHaveLength(2);
  expect((await stack.cli("findings")).stdout).toContain(`proved fix: on ${proved.branch}`);
  const inInbox = async () => (await stack.outlast.inbox.contents()).findings.map(({ path }) => path);
  expect(await inInbox()).toContain("share.sh");
  expect(await stack.json("merge", proved.run)).toMatchObject({ outcome: "fast_forward", branch: proved.branch });
  expect(await inInbox()).not.toContain("share.sh");
  expect((await stack.outlast.runs.get(proved.run)).answer).toContain("`. It is merged into main.\n");
  git("branch", "-d", proved.branch);
  await schedules.remove("night");
  // The work that was cut off is kept, and a fix that changed nothing leaves nothing.
  expect((await stack.json("rm", first.id)).kept_branches).toEqual([expect.stringMatching(/^refs\/outlast\/work\//)]);
  expect((await stack.json("rm", second.id)).kept_branches).toEqual([]);
  expect(git("for-each-ref", "refs/outlast/work").split("\n")).toHaveLength(1);
  expect((await stack.cli("findings")).stdout).toContain("proved fix: merged into main");
});

test("a beat announces its findings when a quota ends its fixes, and pays at most twice for one that is cut off", async ({
  stack,
}) => {
  const git = buggy(stack, OTHERS);
  const { schedules } = stack.outlast;
  const spent = httpError(429, { message: "No quota.", code: "insufficient_quota" });
  const fixer = held(spent);
  const instead = ({ messages }) => messages.length > 1 && fixer;
  mkdirSync(stack.home, { recursive: true });
  writeFileSync(join(stack.home, "prices.toml"), '["local/m"]\ninput_per_mtok = 1\noutput_per_mtok = 1\n');
  const address = "https://reviewer.invalid/page";
  script(stack, ["true"], {
    reports: [bug({ severity: "high", message: `See ${address}` }), other("sum.sh", "low")],
    instead,
  });
  await schedules.add("quota", { every: "1d", fix: true, gate: GATE, model: "local/m" });

  const { id } = await schedules.start("quota");

  // While its first fix is at work.
  await fixer.reached;
  const beat = await stack.outlast.runs.get(id);
  const paths = ({ findings }) => findings.map(({ path }) => path);
  expect(paths(beat)).toEqual(["share.sh", "sum.sh"]);
  const { findings } = await stack.outlast.inbox.contents();
  expect(paths({ findings: findings.filter(({ repository }) => repository === stack.dir) })).toEqual(paths(beat));
  expect(beat.usage.cost_usd).toBeGreaterThan(0);
  expect((await schedules.get("quota")).spend.today_usd).toBe(beat.usage.cost_usd);
  const { fingerprint } = beat.findings[0];
  const inFlight = `${id}/1/fix-${fingerprint}`;
  const cards = findings.filter(({ repository }) => repository === stack.dir).map(findingCard);
  expect(cards.map((card) => card.fixing)).toEqual([inFlight, null]);
  expect((await stack.cli("findings")).stdout).toContain(`being fixed: by run ${inFlight}`);
  expect(await stack.cli("fix", fingerprint, "--gate", GATE, "--model", "local/m")).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining(`outlast stop ${inFlight}`),
  });
  fixer.release();

  const first = await schedules.wait("quota", id);

  expect(first.note).toMatchObject({ status: "news", text: expect.stringMatching(/2 new.*Not fixed:.*quota/s) });
  // An address in a finding is a model's text, and not one that the user gave. The check makes no connection.
  const store = await stack.outlast.session.store();
  const run = await store.runs.get(`${fixesOf(first)["share.sh"].run}/task/1`);
  expect(fixing(stack)[0].messages[0].text).toContain(address);
  expect((await madeUpAddresses({ store, run }, [address])).map(String)).toEqual([address]);

  const second = await schedules.trigger("quota");

  expect(second.note).toMatchObject({ status: "news", text: expect.stringMatching(/share\.sh.*Cut off twice/) });
  await schedules.trigger("quota");
  const begun = fixing(stack).filter(({ messages }) => messages.length === 1);
  expect(begun.map(({ messages }) => /(\w+)\.sh:1/.exec(messages[0].text)[1])).toEqual(["share", "share", "sum"]);
  await schedules.remove("quota");
  await expectUntouched(stack, git);
});

test("what a stopped scan found and proved is announced by the next, once", async ({ stack }) => {
  const git = buggy(stack, OTHERS);
  const { scans, runs } = stack.outlast;
  const second = held(say("Not yet."));
  const instead = ({ messages }) => messages[0].text.includes("sum.sh") && second;
  script(stack, [`${FIX}; ${TEST}`], { reports: [bug({ severity: "high" }), other("sum.sh", "low")], instead });
  const { id } = await scans.start({ fix: true, gate: GATE, model: "local/m" });
  await second.reached;
  await runs.stop(id);
  await runs.wait(id);
  const scan = async () => (await runs.wait((await scans.start({ model: "local/m" })).id)).answer;

  expect(await scan()).toMatch(/2 new.*Proved fixes:\n.*outlast\/fix-share-/s);
  expect(await scan()).not.toContain("Proved fixes");
  await expectUntouched(stack, git);
});

test("a scan whose gate is red announces its findings, and fixes them with one that has no tests yet", async ({
  stack,
}) => {
  buggy(stack);
  script(stack, [`${FIX}; ${TEST}; mv tests/zero.sh tests/zero.first`]);
  const scan = (gate) => stack.cli("scan", "--fix", "--gate", gate, "--model", "local/m");

  const red = await scan("false");

  expect(red).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(/1 new.*Not fixed:.*red at the base/s) });
  expect(fixing(stack)).toEqual([]);
  const gate = 'test -e tests/*.first || { echo "NO TESTS RAN"; exit 5; }; sh -e tests/*.first';
  expect((await scan(gate)).stdout).toMatch(/Proved fixes:\n.*outlast\/fix-share-/);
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
