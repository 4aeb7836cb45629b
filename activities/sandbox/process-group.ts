import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { constants as system } from "node:os";
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { AwakeTimer } from "#engine";
import type { CommandOutcome } from "../../lib/system/command-files.js";
import { signalProcess } from "../../lib/system/lock.js";
import type { RunnerJob } from "./job.js";

const DEFAULT_GRACE_MS = 200;
/** How long a process that left the group may hold the output open. */
const DRAIN_MS = 1000;

/**
 * Leaves a watcher in the group and becomes the command. The watcher reads from this process, so if we die it kills
 * the group, so no command runs on with nobody to time it. While it lives, the group's id cannot be given to another.
 */
export const WATCHED = `( (trap '' HUP INT TERM; read _ <&3; kill -s KILL 0) >/dev/null 2>&1 & ); exec "$@" 3<&-`;

/**
 * Node's own pipes are sockets, on which `echo > /dev/stderr` fails, and macOS does not wake the reader of a named pipe.
 * So both streams go, in their order, into an anonymous one. Its reader has a group of its own, to outlive the command's,
 * and says when it is in it.
 */
const READER = "set -m; { echo >&3; exec /bin/cat 3<&-; } <&0 &";
const PIPED = `trap '' TERM; exec > >(${READER}) 2>&1; trap - TERM; ${WATCHED}`;
/** With `-p`, bash runs no file and imports no function that the variables name. */
const LAUNCHER = existsSync("/bin/bash")
  ? ["/bin/bash", "--norc", "-p", "-c", PIPED]
  : ["/bin/sh", "-c", `exec 2>&1; echo >&3; ${WATCHED}`];

export interface ProcessGroup {
  /** The group's id, unless it is in a container. */
  pid?: number;
  /** The status of the command itself, whatever it left running. It rejects if that can no longer be learned. */
  exited: Promise<number>;
  /** Ends every process of the group and reads the last of the output. */
  end(): Promise<Pick<CommandOutcome, "blocked" | "notes"> | undefined>;
}

export async function startGroup(job: RunnerJob, onOutput: (chunk: Buffer) => void): Promise<ProcessGroup> {
  const [shell = "", ...args] = LAUNCHER;
  const child = spawn(shell, [...args, "sh", ...job.argv], {
    cwd: job.cwd,
    env: job.env,
    detached: true,
    stdio: [job.stdin === undefined ? "ignore" : "pipe", "pipe", "ignore", "pipe"],
  });
  // A command need not read its input.
  child.stdin?.on("error", () => undefined).end(job.stdin);
  const exited = new Promise<number>((resolve) =>
    child.on("exit", (code, signal) => resolve(signal ? 128 + system.signals[signal] : Number(code))),
  );
  await once(child, "spawn");
  const output = (child.stdout as Readable).on("data", onOutput);
  const drained = new Promise((resolve) => output.on("close", resolve));
  const isRead = new Promise((resolve) => child.stdio[3]?.once("data", resolve));
  for (const stream of child.stdio) stream?.on("error", () => undefined);

  return {
    pid: child.pid,
    exited,
    async end() {
      await Promise.race([isRead, drained]);
      const { graceMs = DEFAULT_GRACE_MS } = job;
      const groups = job.spawnsGroups ? groupsUnder(Number(child.pid)) : [Number(child.pid)];
      if (graceMs > 0) signalAll(groups, "SIGTERM");
      await Promise.race([Promise.all([exited, drained]), sleep(graceMs)]);
      signalAll(groups, "SIGKILL");
      const limit = new AwakeTimer(DRAIN_MS, () => output.destroy());
      await drained;
      limit.clear();
      for (const stream of child.stdio) stream?.destroy();
      return undefined;
    },
  };
}

function signalAll(groups: readonly number[], signal: NodeJS.Signals): void {
  for (const group of groups) signalProcess(-group, signal);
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
