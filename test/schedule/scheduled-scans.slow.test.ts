import { renameSync, rmSync } from "node:fs";
import { expect } from "vitest";
import { Outlast } from "../../dist/lib/client/index.js";
import { Repo } from "../support/graph-repo.js";
import { call, say } from "../support/model-server.js";
import { DONE, report, taskOf } from "../support/scans.js";
import { test } from "../support/stack.js";

test("a scheduled scan announces a finding once, costs nothing while quiet, and survives losing its folder", async ({
  stack,
}) => {
  const repo = Repo.create();
  repo.commit({ "ledger.py": "def share(total, people):\n    return total / people\n" });
  stack.model.script([report("ledger.py", 2), DONE]);
  const { schedules } = stack.outlast;
  await stack.cli(
    "schedule",
    "add",
    "nightly",
    "--every",
    "1d",
    "--prompt",
    "Find bugs.",
    "--root",
    repo.dir,
    "--model",
    "local/m",
  );
  const first = await schedules.trigger("nightly");
  expect(first.note).toMatchObject({ status: "news", folder: repo.dir, text: expect.stringContaining("ledger.py:2") });

  stack.model.requests.length = 0;
  for (let beat = 0; beat < 10; beat++) {
    const { note } = await schedules.trigger("nightly");
    expect(note).toMatchObject({ status: "quiet", text: expect.not.stringContaining("Divides") });
  }
  expect(stack.model.requests).toEqual([]);

  repo.commit({ "ledger.py": "def share(total, people):\n    return total / max(1, people)\n" });
  stack.model.script(() => say("I will not review this."));
  const refused = await stack.cli("schedule", "trigger", "nightly", "--json");
  expect([refused.exitCode, JSON.parse(refused.stdout).note.status]).toEqual([3, "failed"]);
  stack.model.script([call("mark_fixed", { id: first.findings[0].fingerprint }), DONE]);
  const afterFix = await schedules.trigger("nightly");
  expect(afterFix).toMatchObject({
    findings: [{ state: "fixed" }],
    note: { status: "news", text: expect.stringMatching(/fixed/i) },
  });

  rmSync(repo.dir, { recursive: true });
  expect((await schedules.trigger("nightly")).note).toMatchObject({
    status: "failed",
    text: expect.stringContaining("is gone"),
  });
  await schedules.remove("nightly");
});

test("a schedule follows the upstream, a force-push is news, and a lost remote loses no commit", async ({ stack }) => {
  const origin = Repo.create();
  origin.commit({ "a.py": "a = 1\n" });
  const clone = origin.beside("clone");
  origin.git("clone", origin.dir, clone.dir);
  const { schedules } = stack.outlast;
  stack.model.script([DONE]);
  await schedules.add("remote", { every: "1d", roots: [clone.dir], model: "local/m" });
  const beat = () => schedules.trigger("remote");
  expect((await beat()).note.status).toBe("quiet");

  origin.git("commit", "--amend", "--message", "Reworded");
  const reworded = origin.git("rev-parse", "HEAD");
  expect(await beat()).toMatchObject({
    changed: false,
    note: { status: "news", text: expect.stringContaining("History was rewritten") },
  });
  expect((await beat()).note.status).toBe("quiet");

  origin.commit({ "b.py": "b = 1\n" });
  renameSync(origin.dir, `${origin.dir}-gone`);
  expect((await beat()).note).toMatchObject({
    status: "failed",
    text: expect.stringContaining("origin/main could not be fetched"),
  });
  renameSync(`${origin.dir}-gone`, origin.dir);
  expect(await beat()).toMatchObject({ status: "completed", range: { from: reworded }, files_scanned: 1 });

  // The reviewed b.py comes back in another commit, with a new one under it.
  origin.git("reset", "--hard", reworded);
  origin.commit({ "c.py": "c = 1\n" });
  origin.commit({ "b.py": "b = 1\n" });
  stack.model.requests.length = 0;
  await beat();
  expect(stack.model.requests.map((request) => taskOf(request).match(/^\d+\+ .*/gm))).toEqual([["1+ c = 1"]]);
  expect(await schedules.remove("remote")).toMatchObject({ status: "active", failures: 0 });

  await stack.cli("schedule", "add", "local", "--every", "1d", "--no-fetch", "--from", "HEAD", "--model", "local/m", {
    cwd: clone.dir,
  });
  expect(await schedules.trigger("local")).toMatchObject({
    changed: false,
    range: { branch: "main", to: clone.git("rev-parse", "HEAD") },
  });
  await schedules.remove("local");
});

test("the notes of a scan of one folder are told where it was scheduled", async ({ stack }) => {
  const repo = Repo.create();
  repo.commit({ "db/a.py": "a = 1\n" });
  stack.model.script([DONE]);
  const outlast = new Outlast({ cwd: repo.dir, env: stack.env });
  await outlast.schedules.add("db", { every: "1d", roots: ["db"], model: "local/m" });
  const { note } = await outlast.schedules.trigger("db");
  expect(await outlast.notes.list({ schedule: "db", here: true })).toEqual([note]);
  await outlast.schedules.remove("db");
  await outlast.close();
});
