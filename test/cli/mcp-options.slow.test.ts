import { readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { listen } from "../../dist/activities/tools/mcp/server/listener.js";
import { serverDefinition } from "../../dist/cli/mcp/definition.js";
import { DEFAULT_GROUPS, GROUPS } from "../../dist/cli/operations/groups.js";
import { Scope } from "../../dist/cli/operations/scope.js";
import { scheduleFlags } from "../../dist/cli/schedule/flags.js";
import { overHttp } from "../support/mcp.js";
import { DONE, LEDGER, project, report } from "../support/scans.js";
import { removeSchedules } from "../support/schedules.js";
import { test } from "../support/stack.js";

async function served(stack, { write = false, groups = GROUPS, ...runs } = {}) {
  const options = { roots: [stack.dir], model: "local/m", sandbox: "auto", ...runs };
  const scope = new Scope({ env: stack.env, write, runs: options, onNotice() {} });
  const listener = await listen(serverDefinition(scope, groups), {});
  onTestFinished(() => listener.close().then(() => scope.close()));
  return overHttp(listener);
}

test("each tool that starts a run takes its command's flags, and the default tools stay small", async ({ stack }) => {
  const { call } = await served(stack, { write: true });
  const shapeOutput = "detach format fail-on full plain dry-run out dashboard no-followup runs-dir no-save".split(" ");
  const expectTaken = async (name, flags, renamed = {}) => {
    const wanted = Object.keys(flags).filter((flag) => !shapeOutput.includes(flag) && renamed[flag] !== null);
    const { properties } = (await call("describe_tool", { name })).input;
    const names = wanted.map((flag) => renamed[flag] ?? flag.replaceAll("-", "_"));
    expect(
      names.filter((each) => !(each in properties)),
      name,
    ).toEqual([]);
  };
  const flagsOf = async (command) => (await import(`../../dist/cli/commands/${command}.js`)).default.flags;
  await expectTaken("start_run", await flagsOf("run"));
  for (const pattern of ["until", "check", "review", "debate"])
    await expectTaken("start_pattern", await flagsOf(pattern));
  await expectTaken("start_work", await flagsOf("work"), { "add-to": null });
  await expectTaken("start_fleet", await flagsOf("fleet"), { option: "options" });
  await expectTaken("start_sweep", await flagsOf("sweep"), { option: "options", extend: null });
  await expectTaken("start_scan", await flagsOf("scan"));
  await expectTaken("fix_finding", await flagsOf("fix"), { id: "new_id" });
  await expectTaken("fork_run", await flagsOf("fork"), { id: "new_id" });
  await expectTaken("resume_run", await flagsOf("resume"));
  await expectTaken("add_schedule", scheduleFlags);

  for (const write of [false, true]) {
    const { tools, names } = await served(stack, { groups: DEFAULT_GROUPS, write });
    expect(names).toEqual(expect.arrayContaining(["delegate", "get_diff", "pause_run", "list_findings"]));
    const read = tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema }));
    expect(JSON.stringify(read).length / 4).toBeLessThan(3500);
  }
});

test("no option gives a client more than its server has", async ({ stack }) => {
  const repo = project({ "src/ledger.py": LEDGER });
  const roots = [repo.dir];
  stack.model.script([]);
  const [reader, asker, writer, partial] = await Promise.all([
    served(stack, { roots }),
    served(stack, { roots, write: true, approve: "ask", allow: ["ls"], web: false, maxSteps: 5 }),
    served(stack, { roots, write: true }),
    served(stack, { roots: [join(repo.dir, "src")], write: true }),
  ]);
  const refused = async ({ call }, tool, base, cases) => {
    for (const args of cases)
      expect((await call(tool, { ...base, ...args })).error).toMatch(new RegExp(`${Object.keys(args)[0]} (needs|m)`));
  };
  const fix = { fix: true, gate: "true" };
  const beyond = [{ notify: "true" }, { setup: "true" }];
  await refused(reader, "start_scan", {}, [{ from: "HEAD" }, { fetch: true }, fix, { gate: "true" }, ...beyond]);
  await refused(asker, "start_scan", {}, [{ fetch: true }, fix]);
  await refused(writer, "start_scan", {}, beyond);
  await refused(partial, "start_scan", {}, [fix]);
  for (const name of ["model", "fallback_model", "verify_model"])
    expect((await reader.call("start_scan", { [name]: `script/${stack.dir}/a.json` })).error).toContain("outside");

  const personal = [{ id: "mine" }, { harness: "codex" }, { faults: ["kill"] }];
  await refused(writer, "start_run", { task: "Go." }, [...personal, ...beyond, { approve: "none" }, { root: "/" }]);
  await refused(reader, "start_run", { task: "Go." }, [{ approve: "auto" }, { worktree: true }, { allow: ["ls"] }]);
  await refused(partial, "start_run", { task: "Go." }, [{ worktree: true }]);
  await refused(asker, "start_pattern", { pattern: "until", subject: "Go." }, [{ gate: "true" }]);
  await refused(reader, "start_fleet", { question: "?" }, [{ sandbox: "process" }, { allow_host: ["example.com"] }]);
  await refused(writer, "start_sweep", { questions_file: "q.csv" }, [
    { scorer: "command:true" },
    { vary_fault: "kill" },
  ]);
  expect((await writer.call("start_run", { task: "Go.", more: { approve: "none" } })).error).toContain("approve may");
  expect((await writer.call("start_run", { task: "Go.", more: { colour: 1 } })).error).toContain("no argument colour");

  const daily = { name: "daily", every: "1d" };
  await refused(asker, "add_schedule", daily, [
    ...[{ approve: "auto" }, { allow: ["rm"] }, { web: true }, { url: "https://example.com" }, { search: "news" }],
    fix,
  ]);
  await refused(writer, "add_schedule", daily, [
    ...[{ approve: "none" }, { sandbox: "process" }, { read_outside: true }, { allow_host: ["example.com"] }],
    ...[{ pass_env: ["GITHUB_TOKEN"] }, { vault: true }, { spec: true }, { kernel: "mine" }, ...beyond],
  ]);
  for (const args of [{ folder: stack.dir }, { root: [repo.dir, stack.dir], task: "Look." }])
    expect((await writer.call("add_schedule", { ...daily, ...args })).error).toContain("outside");
  expect([await stack.outlast.schedules.list(), await stack.outlast.runs.list()]).toEqual([[], []]);
  for (const { names } of [reader, asker]) expect(names).not.toContain("dismiss_finding");

  const limits = { max_steps: "auto", max_tool_calls: 7, max_wall: "5m" };
  expect(await asker.call("add_schedule", { ...daily, preset: "security", from: "HEAD", ...limits })).toMatchObject({
    title: "scan: security",
    every_seconds: 86_400,
    limits: { max_steps: 5, max_tool_calls: 7, max_wall_ms: 300_000 },
  });
  await removeSchedules(stack);
});

test("a client lists and dismisses the findings of its own folders", async ({ stack }) => {
  const repo = project({ "src/ledger.py": LEDGER, "old/ledger.py": LEDGER });
  stack.model.script([report("src/ledger.py", 2), report("old/ledger.py", 2, { message: "Unused." }), DONE]);
  const { call } = await served(stack, { roots: [repo.dir], write: true, readOutside: true });
  const partial = await served(stack, { roots: [join(repo.dir, "src")], write: true });
  expect(await call("estimate_scan")).toMatchObject({ files: 2, shares: 1 });
  await stack.outlast.runs.wait((await call("start_scan", { verify: false })).id);

  expect((await call("list_findings")).findings).toHaveLength(2);
  const { findings } = await partial.call("list_findings");
  expect(findings).toMatchObject([{ path: "src/ledger.py", state: "open" }]);
  const dismissal = { id: findings[0].fingerprint, reason: "There is always one person." };
  expect((await partial.call("dismiss_finding", dismissal)).error).toContain("only a part of its repository");
  symlinkSync(stack.dir, join(repo.dir, ".outlast"));
  expect((await call("dismiss_finding", dismissal)).error).toContain("leads out of");
  rmSync(join(repo.dir, ".outlast"));
  expect(await call("dismiss_finding", dismissal)).toMatchObject({ state: "dismissed" });
  expect(readFileSync(join(repo.dir, ".outlast/scan.toml"), "utf8")).toContain(dismissal.reason);
});

test("a name means the first root's schedule, and one that fixes is not for a weaker client", async ({ stack }) => {
  const [a, b] = [project().dir, project().dir];
  stack.model.script([]);
  const { schedules } = stack.outlast;
  await schedules.add("nightly", { every: "1d", remind: "Of A", roots: [a] });
  const { call } = await served(stack, { roots: [b, a], write: true });
  await call("add_schedule", { name: "nightly", every: "1d", remind: "Of B" });
  for (const root of [a, b]) await schedules.trigger("nightly", { root });
  const pause = { name: "nightly", action: "pause" };
  expect(await call("change_schedule", pause)).toMatchObject({ repository: b });
  expect(await call("change_schedule", { ...pause, root: a })).toMatchObject({ repository: a });
  expect((await call("list_notes", { schedule: "nightly" })).notes).toMatchObject([{ text: "Of B" }]);
  expect((await call("list_notes", { schedule: "nightly", root: a })).notes).toMatchObject([{ text: "Of A" }]);

  const asker = await served(stack, { roots: [a], write: true, approve: "ask" });
  expect((await asker.call("list_schedules")).schedules).toMatchObject([{ repository: a }]);
  const fixing = { name: "fixing", every: "1d", root: [a], fix: true, gate: "true" };
  expect(await call("add_schedule", { ...fixing, approve: "ask" })).toMatchObject({ kind: "scan" });
  const resume = { name: "fixing", action: "resume" };
  expect((await asker.call("change_schedule", resume)).error).toContain("may do more than this server may");
  expect(await call("change_schedule", resume)).toMatchObject({ status: "active" });
  await removeSchedules(stack);
});
