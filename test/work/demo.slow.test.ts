import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { test } from "../support/stack.js";

test("the demo lands three tasks across its own worker's death, whatever the user has set up", async ({ fresh }) => {
  const TMPDIR = join(fresh.outside, "tmp");
  mkdirSync(TMPDIR);
  const { worker, temporal } = await fresh.outlast.service.start();
  writeFileSync(join(fresh.env.HOME, ".gitconfig"), "[commit]\ngpgsign = true\n[gpg]\nprogram = false\n");

  const env = { TMPDIR, TEMPORAL_ADDRESS: temporal.address, TEMPORAL_NAMESPACE: "the-users-own" };
  const { exitCode, stdout, stderr } = await fresh.cli("demo", "work", "--keep", { env });

  expect({ exitCode, stderr }).toEqual({ exitCode: 0, stderr: "" });
  expect(stdout).toMatch(/is scripted.*conflicts.*kill -9 \d+: the worker dies while merging.*new worker has taken/s);
  const [folder] = readdirSync(TMPDIR).filter((name) => name.startsWith("outlast-demo-"));
  const log = execFileSync("git", ["log", "--format=  green  %h %s", "main..outlast/demo"], {
    cwd: join(TMPDIR, folder, "stats"),
    encoding: "utf8",
  });
  expect(log.trim().split("\n")).toHaveLength(3);
  expect(stdout).toContain(log);
  expect(fresh.outlast.service.status().worker.pid).toBe(worker.pid);
  expect(await fresh.outlast.runs.list()).toEqual([]);
});
