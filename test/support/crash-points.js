// Preloaded into the service by the crash sweep. A boundary is the moment just before or just after one of a run's
// writes to the journal. A run named `…at-N` is held at its Nth, so that one kill finds a run at every boundary.
import { appendFileSync, existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { asyncLocalStorage } from "@temporalio/activity";
import { Journal } from "../../dist/bundled/worker/journal.js";

const folder = process.env.CRASH_POINTS;
const passed = new Map();

async function boundary(run) {
  const count = (passed.get(run) ?? 0) + 1;
  passed.set(run, count);
  appendFileSync(join(folder, `${run}.passed`), ".");
  if (!run.endsWith(`at-${count}`) || existsSync(join(folder, `${run}.held`))) return;
  appendFileSync(join(folder, `${run}.held`), "");
  while (!existsSync(join(folder, `${run}.released`))) await sleep(100);
}

const { transact } = Journal.prototype;
Journal.prototype.transact = async function (...args) {
  const run = asyncLocalStorage.getStore()?.info.workflowExecution.workflowId.replace(/\/.*/, "");
  if (run) await boundary(run);
  const result = await transact.apply(this, args);
  if (run) await boundary(run);
  return result;
};
