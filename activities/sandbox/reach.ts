// Notes where and when a sandboxed command cannot write, so that a checkpoint does not count others' changes as its own.

import { appendFileSync, existsSync, readdirSync, readFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BACKGROUND } from "../../lib/system/checkpoints/command-end.js";
import { IDLE, REACH, type Reach } from "../../lib/system/checkpoints/command-reach.js";
import type { Confinement } from "./job.js";
import { familyOf } from "./process-family.js";

const SAMPLE_MS = 250;

/** Call it before the command starts. */
export function noteReach(folder: string, { writable, readOnly, hidden }: Confinement): void {
  const reach: Reach = { began: Date.now(), writable, closed: [...readOnly, ...hidden] };
  writeFileSync(join(folder, REACH), JSON.stringify(reach));
}

/**
 * Logs when no process of a background command has run, until the function that this gives is called. `pid` must be that
 * of a Linux sandbox, which no process can leave.
 */
export function logIdleness(folder: string, pid: number): () => void {
  const log = join(folder, IDLE);
  let family = [pid];
  let last: string | undefined;
  /** Set while it is idle, to when that was last seen. */
  let seen: number | undefined;
  const sample = (): void => {
    if (!existsSync(join(folder, BACKGROUND))) return;
    const now = Date.now();
    const before = last;
    // Listing every process is slow, so it is done only once those that are known have come to rest.
    if (seen === undefined && runTimes(family) === before) family = familyOf(pid);
    last = runTimes(family);
    if (last === undefined || last !== before) {
      if (seen !== undefined) appendFileSync(log, ` ${seen}\n`);
      seen = undefined;
      return;
    }
    if (seen === undefined) appendFileSync(log, String(Date.now()));
    seen = now;
    utimesSync(log, now / 1000, now / 1000);
  };
  const timer = setInterval(() => {
    try {
      sample();
    } catch {
      // As on a full disk. From here on, the command counts as busy.
      clearInterval(timer);
    }
  }, SAMPLE_MS);
  return () => clearInterval(timer);
}

/** Differs once any thread of these processes has run. Undefined if that cannot be read. */
function runTimes(pids: number[]): string | undefined {
  try {
    const threads = pids.flatMap((pid) => readdirSync(`/proc/${pid}/task`).map((id) => `/proc/${pid}/task/${id}`));
    const times = threads.map((thread) => `${thread} ${readFileSync(`${thread}/schedstat`, "utf8")}`);
    // A kernel that keeps no such figures gives zeros.
    if (!times.every((time) => time.endsWith(" 0 0 0\n"))) return times.join("");
  } catch {
    // One has ended.
  }
  return undefined;
}
