// Scans, scheduled and by hand, of a repository that has not changed. Needs pip, for Django's source.
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { call } from "../test/support/model-server.js";
import { CACHE, median, seconds } from "./bench.js";

const SOURCE = join(CACHE, "beat-django");
const ROUNDS = Math.max(3, Math.round(21 * Number(process.env.BENCH_SCALE ?? 1)));

export default async function (bench) {
  if (!existsSync(SOURCE))
    await execa("pip", ["install", "--no-deps", "--no-compile", "--target", SOURCE, "Django==3.2"]);
  cpSync(join(SOURCE, "django"), join(bench.dir, "django"), { recursive: true });
  const git = (...args) =>
    execa("git", ["-c", "user.name=b", "-c", "user.email=b@example.com", ...args], { cwd: bench.dir, env: bench.env });
  await git("init");
  await git("add", ".");
  await git("commit", "--message", "Django 3.2");

  const { schedules } = bench.outlast;
  bench.model.script(() => call("finish_review", { summary: "Nothing to report." }));
  await schedules.add("idle", { every: "1d", scan: true, context: 1_000_000 });
  const first = await schedules.trigger("idle");
  if (first.status !== "completed") throw new Error(`The first scan did not complete: ${first.cause}`);
  const calls = bench.model.served;

  const beat = await median(ROUNDS, () => seconds(() => schedules.trigger("idle")));
  const command = await median(ROUNDS, () => seconds(() => bench.cli("schedule", "trigger", "idle")));
  // It shares the schedule's mark, so it has nothing to read either.
  const scan = await median(ROUNDS, () => seconds(() => bench.cli("scan")));
  bench.report("Django 3.2: an idle beat, from its start to its note", beat, "s", { most: 1 });
  bench.report("  as a whole `schedule trigger` process", command, "s");
  bench.report("  an idle `scan` process", scan, "s");
  bench.report("  model calls in all of those", bench.model.served - calls, "calls", { most: 0 });
}
