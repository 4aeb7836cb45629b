import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { schedulesIn } from "../../dist/lib/kinds/schedule/queries/table.js";
import { openStore } from "../../dist/lib/store/store.js";
import { locateHome } from "../../dist/lib/system/home.js";
import { KEY } from "./model-server.js";

export const HOUR = 3_600_000;

/** Where a beat finds its keys. */
export function saveKey(stack, key = KEY) {
  mkdirSync(stack.home, { recursive: true });
  writeFileSync(join(stack.home, ".env"), `ANTHROPIC_API_KEY=${key}\n`);
}

export async function removeSchedules(stack) {
  const { schedules } = stack.outlast;
  for (const { name, repository } of await schedules.list()) await schedules.remove(name, { root: repository });
}

/** Makes a schedule `ms` older, as if the machine had been off for that long. */
export async function age(stack, name, ms, root = stack.dir) {
  const store = await openStore(locateHome(stack.env));
  await store.journal.transact(async (writer) => {
    const schedules = schedulesIn(writer);
    const schedule = await schedules.get(name, { cwd: root });
    await schedules.save({ ...schedule, created_at: schedule.created_at - ms, counted_to: schedule.counted_to - ms });
  });
  await store.close();
}

/** What Temporal's own command says of the Schedule that mirrors `name`, or undefined if it has none. */
export async function mirrorOf(stack, name) {
  const { temporal } = await stack.outlast.service.start();
  const { taskQueueOf } = await import("../../dist/lib/system/home.js");
  const id = `${taskQueueOf(locateHome(stack.env))}.${name}`;
  const args = ["schedule", "describe", "--schedule-id", id, "--address", temporal.address, "--output", "json"];
  const { failed, stdout } = await execa(stack.env.OUTLAST_TEMPORAL_BIN, args, { reject: false });
  return failed ? undefined : JSON.parse(stdout);
}
