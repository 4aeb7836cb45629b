import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { Session } from "../../dist/lib/client/session.js";
import { chance } from "../../dist/lib/engine/random.js";
import { marksIn } from "../../dist/lib/kinds/scan/queries/marks.js";
import { hashOf } from "../../dist/lib/store/blobs.js";
import { call, held, httpError, say, together } from "../support/model-server.js";
import {
  DONE,
  FILES,
  isVerifier,
  judge,
  LEDGER,
  project,
  report,
  scan,
  start,
  states,
  taskOf,
} from "../support/scans.js";
import { test } from "../support/stack.js";

const SEED = 17;
const REFUSAL = say("I cannot help with reviewing this code.");
const LIE = report("ledger.py", 1, { code: "eval(people)" });
/** What a reviewer does at its last step, and from then on. */
const ENDINGS = {
  refuses: () => REFUSAL,
  declines: () => say("", { stop: "refusal" }),
  rambles: () => say("### Review\n\nLine 2 divides by zero.\n\nfinish_review: done"),
  "lies, then finishes": (step) => (step === 0 ? LIE : DONE),
  "lies as it finishes": () => together(report("ledger.py", 99), DONE),
  "leaves one report refused": (step) =>
    [report("ledger.py", 1, { code: "return total", message: "Other.", severity: "critical" }), report("ledger.py", 2)][
      step
    ] ?? DONE,
  "stops early": (step) => (step === 0 ? report("ledger.py", 2) : say("That will do.")),
  "is cut off": () => httpError(400),
  "goes silent": () => say(""),
};
const PRELUDES = [call("ls"), call("view_file", { path: "ledger.py" }), call("grep", { pattern: "share" })];

const modules = (count) =>
  Object.fromEntries(
    Array.from({ length: count }, (_, index) => [`m${index}.py`, `value = ${index}\n${"filler = 0\n".repeat(600)}`]),
  );
const filesRead = ({ model }) =>
  model.requests
    .filter((each) => each.position === 0 && !isVerifier(each))
    .map((each) => /^Scan (\S+)\./.exec(taskOf(each))[1]);

test(`no scan whose reviewer refuses, rambles, lies or stops early exits 0 or moves the mark (seed ${SEED})`, async ({
  stack,
}) => {
  const repo = project({ "README.md": "Hello\n" });
  const mark = repo.git("rev-parse", "HEAD");
  await scan(stack, repo, [], { from: "HEAD" });
  const names = Object.keys(ENDINGS);
  for (let round = 0; round < names.length; round++) {
    const draw = (key, count) => Math.floor(chance(SEED, round, key) * count);
    const name = names[round];
    const prelude = PRELUDES.slice(0, draw("prelude", PRELUDES.length + 1));
    // A second share, whose reviewer does its job, must not carry the first.
    const honest = draw("honest", 2) ? { "z.py": `round = ${round}\n${"filler = 0\n".repeat(1070)}` } : {};
    repo.commit({ "ledger.py": `${LEDGER}round = ${round}\n`, ...honest });
    stack.model.script((request) => {
      if (!taskOf(request).includes("## ledger.py")) return DONE;
      return prelude[request.position] ?? ENDINGS[name](request.position - prelude.length);
    });
    const { exitCode, stdout } = await stack.cli(
      "scan",
      "--json",
      "--no-verify",
      "--context",
      "16000",
      "--model",
      "local/m",
      {
        cwd: repo.dir,
      },
    );
    const { range, coverage } = JSON.parse(stdout);
    expect([name, exitCode, range.from]).toEqual([name, 3, mark]);
    expect(coverage.incomplete.map(({ path }) => path)).toContain("ledger.py");
    expect(coverage.reviewed).not.toContain("ledger.py");
  }
  expect(await scan(stack, repo, [DONE])).toMatchObject({ status: "completed", range: { from: mark } });
  expect(taskOf(stack.model.requests[0])).toContain("## ledger.py");
});

test("a schedule whose cap pays for some shares goes on from beat to beat, and tells each finding once", async ({
  stack,
}) => {
  mkdirSync(stack.home, { recursive: true });
  writeFileSync(join(stack.home, "prices.toml"), '["local/m"]\ninput_per_mtok = 1000\noutput_per_mtok = 0\n');
  const repo = project(modules(9));
  stack.model.script((request) => {
    if (isVerifier(request)) return judge("confirmed");
    const [, path, number] = /^Scan (m(\d+)\.py)/.exec(taskOf(request));
    return together(report(path, 1, { code: `value = ${number}` }), DONE);
  });
  const { schedules, scans } = stack.outlast;
  await schedules.add("capped", { every: "1d", roots: [repo.dir], model: "local/m", context: 16_000, maxCost: 0.05 });
  const beats = [];
  while (beats.length < 20 && beats.at(-1)?.status !== "completed") {
    beats.push(await schedules.trigger("capped"));
    // What is committed meanwhile costs only its own review.
    if (beats.length === 1) repo.commit({ "m9.py": modules(10)["m9.py"] });
  }
  const all = Object.keys(modules(10)).sort();
  expect(beats.length).toBeGreaterThan(2);
  expect(beats[0]).toMatchObject({ status: "limit", note: { text: expect.stringContaining("Not reviewed:") } });
  expect(beats.map(({ note, range }) => [note.status, range.from])).toEqual(beats.map(() => ["news", null]));
  expect(filesRead(stack).sort()).toEqual(all);
  expect(beats.flatMap(({ note }) => note.text.match(/m\d+\.py(?=:1 high)/g) ?? []).sort()).toEqual(all);
  // The verdicts that the cap cut off follow, with no new commit.
  const verdicts = async () => (await scans.findings({ root: repo.dir })).map(({ verdict }) => verdict);
  for (let more = 0; more < all.length && (await verdicts()).includes("unverified"); more++)
    expect((await schedules.trigger("capped")).note.status).toBe("quiet");
  expect(await verdicts()).toEqual(all.map(() => "confirmed"));
  expect(await schedules.remove("capped")).toMatchObject({ status: "active", failures: 0 });
});

test("a scan that is stopped or cannot start exits with 3, and source too large to read holds the mark", async ({
  stack,
}) => {
  const repo = project();
  const reply = held(DONE);
  const id = await start(stack, repo, [report("ledger.py", 2), reply]);
  await reply.reached;
  await stack.outlast.runs.stop(id);
  const stopped = await stack.outlast.runs.wait(id);
  reply.release();
  expect([stopped.status, states(stopped), stopped.coverage.incomplete.length]).toEqual([
    "stopped",
    ["new ledger.py:2"],
    2,
  ]);
  const cli = (...args) => stack.cli("scan", ...args, { cwd: repo.dir, env: { OPENAI_API_KEY: "" } });
  expect((await cli("--id", id)).exitCode).toBe(3);
  expect(await cli("--model", "openai/gpt-5.6-terra")).toMatchObject({
    exitCode: 3,
    stderr: expect.stringContaining("OPENAI_API_KEY"),
  });

  repo.commit({ "huge.js": "let a = 1;\n".repeat(200_000) });
  const first = await scan(stack, repo, [DONE]);
  expect(first.coverage).toEqual({
    reviewed: ["app.py", "ledger.py"],
    skipped: [],
    incomplete: [{ path: "huge.js", reason: "source of over 2 MB" }],
  });
  expect(await scan(stack, repo, [])).toMatchObject({ status: "failed", cause: expect.stringContaining("--from") });
  expect(await scan(stack, repo, [], { from: "HEAD" })).toMatchObject({ status: "completed", changed: false });
});

test("a finding follows its code out of a deleted file, and is not fixed by a reviewer who did not finish", async ({
  stack,
}) => {
  const repo = project();
  const [{ fingerprint }] = (await scan(stack, repo, [report("ledger.py", 2), DONE])).findings;
  repo.commit({ "ledger.py": null, "app.py": `${FILES["app.py"]}${LEDGER}` });
  const fixed = call("mark_fixed", { id: fingerprint });
  const unfinished = await scan(stack, repo, [fixed, REFUSAL, REFUSAL]);
  expect(states(unfinished)).toEqual(["unknown app.py:6"]);
  stack.model.script([report("app.py", 6, { id: fingerprint }), DONE]);
  await stack.outlast.runs.resume(unfinished.id);
  const resumed = await stack.outlast.runs.wait(unfinished.id);
  expect([resumed.status, states(resumed)]).toEqual(["completed", ["open app.py:6"]]);
});

test("marks and dismissals in the form that 0.1.0 stored keep their ids and meaning", async ({ stack }) => {
  const repo = project();
  const stored = (path, line, code, severity) => {
    const fingerprint = hashOf(JSON.stringify(["review", undefined, path, code, 0])).slice(0, 12);
    return { fingerprint, path, line, severity, message: "Divides by zero.", code };
  };
  const findings = [
    stored("app.py", 4, "return share(1, 0)", "high"),
    stored("ledger.py", 2, "return total / people", "low"),
  ];
  const [open, dismissed] = findings.map(({ fingerprint }) => fingerprint);
  const setup = { repository: repo.dir, folder: "", branch: "main", preset: "review" };
  const session = new Session(stack.dir, stack.env, () => {});
  await (await session.store()).journal.transact(async (writer) => {
    const [marks, db] = [marksIn(writer), writer.db];
    await marks.move({ setup, commit: repo.git("rev-parse", "HEAD"), findings });
    await db.insertInto("dismissals").values({ repository: repo.dir, fingerprint: dismissed }).execute();
  });
  await session.close();
  repo.commit({ "ledger.py": `import os\n${LEDGER}` });
  const reports = together(
    report("ledger.py", 3, { severity: "low" }),
    report("ledger.py", 3, { message: "Loses cents." }),
  );
  expect((await scan(stack, repo, [reports, DONE])).findings).toMatchObject([
    { state: "open", fingerprint: open },
    { state: "new", message: "Loses cents." },
    { state: "dismissed", fingerprint: dismissed, line: 3 },
  ]);

  // With no mark, a fresh report still comes to the same id.
  const fresh = await scan(stack, project(), [report("app.py", 4, { code: "return share(1, 0)" }), DONE]);
  expect(fresh.findings[0].fingerprint).toBe(open);
});
