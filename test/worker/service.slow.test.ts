import { existsSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { heldRun, isAlive } from "../support/held-run.js";
import { call, held, say } from "../support/model-server.js";
import { otherBuild } from "../support/other-build.js";
import { allowOverlap, expect } from "../support/overlap.js";
import { test } from "../support/stack.js";
import { workInFlight } from "../support/work-in-flight.js";

allowOverlap();

/** Longer than every heartbeat, lease, workflow task and idle time. */
const FREEZE_MS = Number(process.env.FREEZE_SECONDS ?? 20) * 1000;
const PARTS = ["supervisor", "temporal", "worker"];
const survivors = (status) => PARTS.filter((part) => isAlive(status[part].pid));

test("ten commands started at once share one service, and stop leaves no process", async ({ fresh }) => {
  const statuses = await Promise.all(Array.from({ length: 10 }, () => fresh.json("service", "start")));

  expect(statuses[0]).toMatchObject({ running: true, temporal: { address: expect.stringMatching(/^127\.0\.0\.1:/) } });
  expect(statuses).toEqual(Array(10).fill(statuses[0]));
  expect(readFileSync(statuses[0].log, "utf8").match(/is serving/g)).toHaveLength(1);
  expect((await fetch((await fresh.json("service", "ui")).url)).ok).toBe(true);

  expect((await fresh.cli("service", "stop")).stdout).toBe("The service has stopped.");
  expect(survivors(statuses[0])).toEqual([]);
  expect((await fresh.cli("service", "stop")).stdout).toBe("The service is not running.");
});

test.for(["worker", "temporal"])(
  "the supervisor restarts a killed %s, and the run goes on",
  async (part, { stack }) => {
    const run = await heldRun(stack);
    const { supervisor } = stack.outlast.service.status();
    await stack.kill(part);

    await run.finishes();
    expect(stack.outlast.service.status()).toMatchObject({ running: true, supervisor });
  },
);

test.concurrent("the service outlives many deaths in a row, and no run halts for them", async ({ fresh }) => {
  const { service } = fresh.outlast;
  const work = await workInFlight(fresh);
  const { supervisor } = service.status();

  for (const part of ["worker", "temporal"])
    for (const signal of ["SIGKILL", "SIGTERM", "SIGHUP", "SIGHUP", "SIGHUP", "SIGHUP", "SIGKILL"]) {
      const { pid } = service.status()[part];
      process.kill(pid, signal);
      await expect.poll(() => service.status()[part].pid).not.toBe(pid);
    }

  await expect.poll(() => service.status().running).toBe(true);
  await work.finishes();
  expect(service.status().supervisor).toEqual(supervisor);
});

test.concurrent("a frozen service carries on when it thaws", { timeout: FREEZE_MS + 120_000 }, async ({ fresh }) => {
  fresh.env.OUTLAST_IDLE_SECONDS = "5";
  const work = await workInFlight(fresh);
  const before = fresh.outlast.service.status();

  for (const part of PARTS) process.kill(before[part].pid, "SIGSTOP");
  await sleep(FREEZE_MS);
  for (const part of PARTS) process.kill(before[part].pid, "SIGCONT");

  await work.finishes();
  expect(fresh.outlast.service.status().supervisor).toEqual(before.supervisor);
  expect(existsSync(join(fresh.home, "data/temporal.db.damaged"))).toBe(false);
});

test.concurrent("a newer build takes over in mid-run, the older one does not take it back, and a rebuild is waited out", async ({
  fresh,
}) => {
  const newer = otherBuild(fresh, "99.0.0");
  const run = await heldRun(fresh);
  const before = fresh.outlast.service.status();

  await newer("service", "start");

  await expect.poll(() => survivors(before)).toEqual([]);
  await run.finishes();
  expect(await fresh.outlast.service.start()).toMatchObject({ version: "99.0.0" });

  // It is built again while a model writes a command.
  const dist = join(fresh.outside, "outlast-99.0.0/dist");
  const command = held(call("run_shell", { command: "echo once >> built.txt" }));
  fresh.model.script([command, say("Done.")]);
  const { id } = await fresh.outlast.runs.start("Go", { model: "local/m", approve: "auto" });
  await command.reached;
  renameSync(dist, `${dist}.away`);
  command.release();
  await expect.poll(() => fresh.events(id, "notice")).toMatchObject([{ text: expect.stringContaining("being built") }]);
  renameSync(`${dist}.away`, dist);
  await fresh.reaches(id, "completed");
  expect(await fresh.events(id, "result")).toMatchObject([{ error: false }]);
  expect(fresh.readFile("built.txt")).toBe("once\n");
});

test.concurrent("the service stays for an open run and exits once it is idle", async ({ fresh }) => {
  fresh.env.OUTLAST_IDLE_SECONDS = "2";
  const model = fresh.script([{ text: "Late.", delay_ms: 5000 }]);
  const { id } = await fresh.outlast.runs.start("Wait.", { model });
  const status = fresh.outlast.service.status();

  // Unlike `wait`, this would not start the service again.
  await fresh.reaches(id, "completed");
  await expect.poll(() => survivors(status)).toEqual([]);
  expect(readFileSync(status.log, "utf8")).toContain("Idle, so stopping.");
  expect(await fresh.json("show", id)).toMatchObject({ answer: "Late." });
});

test.concurrent("a Temporal that cannot start gives one line and leaves no run", async ({ fresh }) => {
  fresh.writeFile("temporal", "#!/bin/sh\nexit 7\n", { mode: 0o755 });
  const model = fresh.script([{ text: "Never." }]);
  for (const [program, cause] of [
    ["./temporal", "Temporal keeps failing as it starts (status 7)"],
    ["./absent", "OUTLAST_TEMPORAL_BIN is"],
  ]) {
    const { exitCode, stderr } = await fresh.cli("run", "Hi", "--model", model, {
      env: { OUTLAST_TEMPORAL_BIN: program },
    });
    expect([exitCode, stderr.split("\n")]).toEqual([1, [expect.stringContaining(cause)]]);
  }
  expect(await fresh.outlast.runs.list()).toEqual([]);
  expect(existsSync(join(fresh.home, "state/service.json"))).toBe(false);
});

test("a killed supervisor leaves no child behind, and the next command carries the run on", async ({ stack }) => {
  const run = await heldRun(stack);
  const before = stack.outlast.service.status();
  await stack.kill("supervisor");

  await expect.poll(() => survivors(before)).toEqual([]);
  expect((await stack.json("doctor")).checks).toContainEqual(
    expect.objectContaining({ name: "service", status: "warning", detail: expect.stringContaining(run.id) }),
  );
  await run.finishes();
});

test("a foreground worker serves until SIGTERM", async ({ stack }) => {
  const worker = stack.cli("worker");
  let said = "";
  worker.stderr.on("data", (text) => {
    said += text;
  });
  await expect.poll(() => said).toContain("Serving");
  const frozen = await stack.kill("worker", "SIGSTOP");
  try {
    const model = stack.script([{ text: "Served." }]);
    const { id } = await stack.outlast.runs.start("Answer.", { model });
    expect(await stack.outlast.runs.wait(id)).toMatchObject({ answer: "Served." });
  } finally {
    process.kill(frozen, "SIGCONT");
    worker.kill("SIGTERM");
  }
  expect((await worker).exitCode).toBe(0);
});
