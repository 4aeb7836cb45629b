import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { closeSync, constants, openSync } from "node:fs";
import { Socket } from "node:net";
import { constants as system } from "node:os";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import type { RunnerJob } from "./job.js";

const DEFAULT_GRACE_MS = 200;
/** How long a process that left the group may hold the output open. */
const DRAIN_MS = 100;

/**
 * Leaves a watcher in the group and becomes the command. The watcher reads from this process, so if we die it kills
 * the group, so no command runs on with nobody to time it. While it lives, the group's id cannot be given to another.
 */
export const WATCHED = `( (trap '' HUP INT TERM; read _ <&3; kill -s KILL 0) >/dev/null 2>&1 & ); exec "$@" 3<&-`;

export interface ProcessGroup {
  /** The status of the command itself, whatever it left running. It rejects if that can no longer be learned. */
  exited: Promise<number>;
  /** Ends every process of the group and reads the last of the output. */
  end(): Promise<void>;
}

export async function startGroup(
  job: RunnerJob,
  pipe: string,
  onOutput: (chunk: Buffer) => void,
): Promise<ProcessGroup> {
  // Node's own pipes are sockets, on which `echo > /dev/stderr` fails. One pipe for both streams keeps their order.
  execFileSync("mkfifo", [pipe]);
  const output = new Socket({ fd: openSync(pipe, constants.O_RDONLY | constants.O_NONBLOCK), writable: false });
  const sink = openSync(pipe, "w");
  const drained = once(output.on("data", onOutput), "close");

  const child = spawn("/bin/sh", ["-c", WATCHED, "sh", ...job.argv], {
    cwd: job.cwd,
    env: job.env,
    detached: true,
    stdio: [job.stdin === undefined ? "ignore" : "pipe", sink, sink, "pipe"],
  });
  closeSync(sink);
  // A command need not read its input.
  child.stdin?.on("error", () => undefined).end(job.stdin);
  const exited = new Promise<number>((resolve) =>
    child.on("exit", (code, signal) => resolve(signal ? 128 + system.signals[signal] : Number(code))),
  );
  await once(child, "spawn");

  return {
    exited,
    async end() {
      const { graceMs = DEFAULT_GRACE_MS } = job;
      const groups = job.spawnsGroups ? groupsUnder(Number(child.pid)) : [Number(child.pid)];
      if (graceMs > 0) signalAll(groups, "SIGTERM");
      await Promise.race([Promise.all([exited, drained]), sleep(graceMs)]);
      signalAll(groups, "SIGKILL");
      await Promise.race([drained, sleep(DRAIN_MS).then(() => nextTurn())]);
    },
  };
}

function signalAll(groups: readonly number[], signal: NodeJS.Signals): void {
  for (const group of groups) {
    try {
      process.kill(-group, signal);
    } catch {
      // The group has ended by itself.
    }
  }
}

/** A group, and those of its members' descendants. Call it before signalling, since an orphan is reparented. */
function groupsUnder(group: number): number[] {
  const { stdout } = spawnSync("ps", ["-A", "-o", "pid=,ppid=,pgid="], { encoding: "utf8" });
  const all = [...(stdout ?? "").matchAll(/(\d+) +(\d+) +(\d+)/g)].map(([, pid, parent, pgid]) => ({
    pid,
    parent,
    group: Number(pgid),
  }));
  const family = new Set(all.filter((one) => one.group === group));
  for (const { pid } of family) for (const one of all) if (one.parent === pid) family.add(one);
  return [...new Set([group, ...[...family].map((one) => one.group)])];
}
