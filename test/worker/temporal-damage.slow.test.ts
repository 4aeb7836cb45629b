import { once } from "node:events";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { heldRun, isAlive } from "../support/held-run.js";
import { allowOverlap, expect, onTestFinished } from "../support/overlap.js";
import { test } from "../support/stack.js";
import { beforeServer } from "../support/temporal.js";
import { acrossStop, logOf, workInFlight } from "../support/work-in-flight.js";

allowOverlap();

const PAGE = 4096;
const databaseOf = (stack) => join(stack.home, "data/temporal.db");
const wasSetAside = (stack) => existsSync(`${databaseOf(stack)}.damaged`);

function execute(path, statement) {
  const database = new DatabaseSync(path, { timeout: 10_000 });
  const rows = database.prepare(statement).all();
  database.close();
  return rows;
}

function overwrite(path, offset, length) {
  execute(path, "pragma wal_checkpoint(truncate)");
  writeFileSync(path, readFileSync(path).fill(0xa5, offset, offset + length));
}

function spoilTable(path, table) {
  const [{ rootpage }] = execute(path, `select rootpage from sqlite_master where name = '${table}'`);
  overwrite(path, (rootpage - 1) * PAGE, PAGE);
}

async function doctor(stack) {
  const { exitCode, stdout } = await stack.cli("doctor", "--json");
  return { exitCode, ...Object.fromEntries(JSON.parse(stdout).checks.map((check) => [check.name, check])) };
}

const DAMAGE = [
  ["is empty", "warning", (path) => writeFileSync(path, "")],
  ["has a broken header", "warning", (path) => overwrite(path, 0, 100)],
  ["is broken deep inside", "warning", (path) => spoilTable(path, "history_node")],
  ["lacks a table that the server starts with", "ok", (path) => execute(path, "drop table namespaces")],
  ["lacks a table that workflows need", "ok", (path) => execute(path, "drop table activity_info_maps")],
  ["holds workflows that cannot be read", "ok", (path) => execute(path, "update executions set data = x'a5a5a5'")],
  ["holds histories that cannot be read", "ok", (path) => execute(path, "update history_node set data = x'a5a5a5'")],
  [
    "holds a cluster that cannot be read",
    "ok",
    (path) => execute(path, "update cluster_metadata_info set data_encoding = 'New'"),
  ],
];

test.concurrent.for([
  ["in four ways, one after another", DAMAGE.slice(0, 4)],
  ["in four more ways", DAMAGE.slice(4)],
])("runs and schedules carry on when temporal.db is damaged %s", async ([, cases], { fresh }) => {
  const work = await workInFlight(fresh);

  for (const [index, [name, status, damage]] of cases.entries()) {
    await acrossStop(fresh, name, async () => {
      rmSync(`${databaseOf(fresh)}.damaged`, { force: true });
      damage(databaseOf(fresh));
      expect(await doctor(fresh), name).toMatchObject({ exitCode: 0, temporal: { status } });
    });
    await expect.poll(() => wasSetAside(fresh), { message: name }).toBe(true);
    expect(logOf(fresh).match(/Temporal's database cannot be used/g), name).toHaveLength(index + 1);
  }

  await work.finishes();
  expect(logOf(fresh).match(/Temporal's database cannot be used/g)).toHaveLength(cases.length);
});

test.concurrent("damage under a running server is found too", async ({ fresh }) => {
  const work = await workInFlight(fresh);

  execute(databaseOf(fresh), "drop table history_node");

  await work.finishes();
  expect(wasSetAside(fresh)).toBe(true);
});

test.concurrent("a taken port is no damage: the server moves, and the run goes on", async ({ fresh }) => {
  const run = await heldRun(fresh);
  const { temporal } = fresh.outlast.service.status();
  const supervisor = await fresh.kill("supervisor", "SIGSTOP");
  const squatter = createServer((socket) => socket.destroy());
  onTestFinished(() => void squatter.close());
  try {
    process.kill(temporal.pid, "SIGKILL");
    await expect.poll(() => isAlive(temporal.pid)).toBe(false);
    const port = Number(temporal.address.split(":")[1]);
    // The process shows as dead a moment before its last thread has closed the port.
    await expect.poll(() => once(squatter.listen(port, "127.0.0.1"), "listening")).toEqual([]);
  } finally {
    process.kill(supervisor, "SIGCONT");
  }

  await run.finishes();
  expect(fresh.outlast.service.status().temporal.address).not.toBe(temporal.address);
  expect(wasSetAside(fresh)).toBe(false);
});

test.concurrent("a server that cannot start is no damage: doctor says so, and the service keeps trying for its run", async ({
  fresh,
}) => {
  beforeServer(fresh, `[ -e "${fresh.path("broken")}" ] && echo "Error: out of order" >&2 && exit 7`);
  const run = await heldRun(fresh);
  const { service } = fresh.outlast;
  const problem = { status: "problem", detail: expect.stringContaining("(status 7). Error: out of order") };
  fresh.writeFile("broken", "");
  await service.stop();
  expect(await doctor(fresh)).toMatchObject({ exitCode: 1, temporal: problem });

  expect(await fresh.cli("service", "start")).toMatchObject({ exitCode: 1, stderr: problem.detail });
  await expect.poll(() => logOf(fresh).match(/Trying again/g).length).toBeGreaterThan(1);
  expect(await doctor(fresh)).toMatchObject({ exitCode: 1, service: problem });
  expect((await fresh.cli("service", "status")).stdout).toContain("cannot start, and keeps trying");

  rmSync(fresh.path("broken"));
  run.release();
  // Unlike `wait`, this would not start the service again.
  await fresh.reaches(run.id, "completed");
  expect(service.status().running).toBe(true);
  expect(wasSetAside(fresh)).toBe(false);
});

test.concurrent("a missing program is no damage, and a command with the right setting replaces the service that lacks it", async ({
  fresh,
}) => {
  const run = await heldRun(fresh);
  await fresh.outlast.service.stop();
  const { exitCode, stderr } = await fresh.cli("service", "start", { env: { OUTLAST_TEMPORAL_BIN: "./absent" } });
  expect([exitCode, stderr]).toEqual([1, expect.stringContaining("OUTLAST_TEMPORAL_BIN is")]);
  await expect.poll(() => fresh.outlast.service.status().problem).toContain("OUTLAST_TEMPORAL_BIN is");

  await run.finishes();
  expect(wasSetAside(fresh)).toBe(false);
});
