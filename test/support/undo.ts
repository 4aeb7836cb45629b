import { existsSync, rmSync } from "node:fs";
import { isPidAlive } from "../../dist/lib/system/lock.js";
import { expect } from "./overlap.js";
import { tool } from "./stack.js";

/** Runs a command that is killed before its `at`-th change in the project. Gives whether it got that far. */
export async function killedAt(stack, at, ...args) {
  const NODE_OPTIONS = `--import ${new URL("killed-at-write.js", import.meta.url)}`;
  const { signal } = await stack.cli(...args, { env: { NODE_OPTIONS, KILL_AT: String(at), KILL_IN: stack.dir } });
  return signal === "SIGKILL";
}

/** Starts a run whose last command waits after `first`, and gives its id and a way to let it go on with `rest`. */
export async function heldCommand(stack, { calls = [], first = ":", rest = ":" }) {
  for (const name of ["../ready", "../go"]) rmSync(stack.path(name), { force: true });
  const command = `${first}; touch ../ready; for i in $(seq 1200); do [ -e ../go ] && break; sleep 0.1; done; ${rest}`;
  const steps = [...calls, tool("run_shell", { command })].map((call) => ({ calls: [call] }));
  const model = stack.script([...steps, { text: "Done." }]);
  const { id } = await stack.outlast.runs.start("Go.", { model, approve: "auto", sandbox: "process" });
  await expect.poll(() => existsSync(stack.path("../ready"))).toBe(true);
  const { key } = (await stack.events(id, "call_started")).at(-1).intent;
  return {
    id,
    key,
    async release() {
      stack.writeFile("../go", "");
      await expect
        .poll(() => stack.outlast.records.command(id, key).then((command) => !command || command.outcome))
        .toBeTruthy();
      await tick();
    },
  };
}

/** Files are stamped by a coarse clock, so this is the least that tells one moment from the next. */
export async function tick(ms = 20) {
  const from = Date.now();
  await expect.poll(() => Date.now() - from).toBeGreaterThan(ms);
}

export async function killService(stack) {
  const { supervisor, worker, temporal } = await stack.outlast.service.start();
  for (const { pid } of [supervisor, worker, temporal]) if (isPidAlive(pid)) process.kill(pid, "SIGKILL");
  await expect.poll(() => stack.outlast.service.status().running).toBe(false);
  // A worker takes a moment to die, and until then a command's runner leaves the checkpoint to it.
  await expect.poll(() => isPidAlive(worker.pid)).toBe(false);
}
