// One command's life in the runner: its claim, its processes, its output and its outcome.

import { closeSync, existsSync, fsyncSync, openSync, utimes } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { AwakeTimer, messageOf } from "#engine";
import { isDiskFull } from "../../lib/store/disk.js";
import { COMMAND_FILES, type CommandEnding, type CommandOutcome, readOutput } from "../../lib/system/command-files.js";
import { writePrivate } from "../../lib/system/home.js";
import { type Release, tryLock } from "../../lib/system/lock.js";
import { removeMade } from "./absent.js";
import { closedFolderHints } from "./closed-hints.js";
import type { GitGuard } from "./git-guard.js";
import type { RunnerJob } from "./job.js";
import { OutputLog } from "./output.js";
import { syncRefs } from "./private-refs.js";
import { type ProcessGroup, startGroup } from "./process-group.js";
import { logIdleness, noteReach } from "./reach.js";
import type { Sandbox } from "./sandbox.js";

const TICK_MS = 50;
const LOCK_RETRY_MS = 2;

interface Runner {
  sandbox: Sandbox;
  gitGuard: GitGuard;
  onClaimed(): void;
  /** Whether the worker that gave the job still lives. */
  hasWorker(): boolean;
}

/** Does nothing if the command in `folder` has been claimed. If this throws after the claim, the command is lost. */
export async function runOnce(folder: string, job: RunnerJob, runner: Runner): Promise<void> {
  const release = await lockUnclaimed(folder);
  if (!release) return;
  try {
    if (existsSync(join(folder, COMMAND_FILES.claim))) return;
    claim(folder);
    runner.onClaimed();
    const outcome = await run(folder, job, runner).catch((error): CommandOutcome => {
      if (isDiskFull(error)) throw error;
      return { how: "unstarted", cause: messageOf(error) };
    });
    // If this fails, the next worker takes the checkpoint, using the files' change times.
    if (!runner.hasWorker()) await checkpoint(folder, job).catch(() => undefined);
    await retryWhileDiskFull(folder, () => writePrivate(join(folder, COMMAND_FILES.outcome), JSON.stringify(outcome)));
  } finally {
    release();
  }
}

/** A worker that asks whether the lock is held holds it for an instant itself. */
async function lockUnclaimed(folder: string): Promise<Release | undefined> {
  while (existsSync(folder) && !existsSync(join(folder, COMMAND_FILES.claim))) {
    const release = tryLock(join(folder, COMMAND_FILES.lock));
    if (release) return release;
    await sleep(LOCK_RETRY_MS);
  }
  return undefined;
}

/** The claim reaches the disk before the command starts, so that not even a power cut runs it twice. */
function claim(folder: string): void {
  closeSync(openSync(join(folder, COMMAND_FILES.claim), "wx"));
  const entries = openSync(folder, "r");
  try {
    fsyncSync(entries);
  } finally {
    closeSync(entries);
  }
}

/** The next worker may come hours later, and what changes until then is not this command's. */
async function checkpoint(folder: string, { standby }: RunnerJob): Promise<void> {
  const ended = Date.now() + 1;
  if (standby) await (await import("../runtime/snapshot.js")).snapshotForNextWorker(folder, standby, ended);
}

/** If this process dies, as in a reboot, the claim's time says until when the command ran. */
function touchClaim(folder: string): void {
  const now = new Date();
  utimes(join(folder, COMMAND_FILES.claim), now, now, () => undefined);
}

function shouldStop(folder: string): boolean {
  return existsSync(join(folder, COMMAND_FILES.stop)) || !existsSync(folder);
}

function tryWrite(write: () => void): boolean {
  try {
    write();
    return true;
  } catch (error) {
    if (isDiskFull(error)) return false;
    throw error;
  }
}

/** On a full disk, this process holds the only copy of the result. The service soon frees its reserved space. */
async function retryWhileDiskFull(folder: string, write: () => void): Promise<void> {
  while (!tryWrite(write) && !shouldStop(folder)) await sleep(TICK_MS);
}

/** Throws only if the command has not started. */
async function run(folder: string, job: RunnerJob, { sandbox, gitGuard }: Runner): Promise<CommandOutcome> {
  if (shouldStop(folder)) return { how: "stopped" };
  const log = new OutputLog(folder);
  const { confinement, engine } = job;
  const syncAll = (): string[] => (confinement?.refs ?? []).flatMap(syncRefs);
  const guard = confinement && gitGuard.begin(confinement, (note) => log.add(Buffer.from(`\n${note}\n`)));
  const notes: string[] = [];
  let group: ProcessGroup;
  try {
    notes.push(...syncAll());
    if (confinement && guard) {
      confinement.readOnly.push(...guard.readOnly);
      noteReach(folder, confinement);
    }
    group = await start(folder, job, sandbox, (chunk) => log.add(chunk));
  } catch (error) {
    guard?.end(() => "");
    throw error;
  }
  const touching = setInterval(touchClaim, TICK_MS, folder);
  const stopLogging = confinement && group.pid && process.platform === "linux" && logIdleness(folder, group.pid);
  const outcome: CommandOutcome = await watch(folder, job, group, log);
  if (stopLogging) stopLogging();

  const steps = [
    async () => {
      const ended = await group.end();
      outcome.blocked = ended?.blocked;
      notes.push(...(ended?.notes ?? []));
    },
    () => retryWhileDiskFull(folder, () => log.save()),
    () => notes.push(...(guard?.end(() => readOutput(folder)) ?? [])),
    () => notes.push(...syncAll()),
    () =>
      confinement &&
      !engine &&
      outcome.how === "exited" &&
      notes.push(...closedFolderHints(job, confinement, readOutput(folder))),
    ...(confinement?.absent ?? []).map((path) => () => removeMade(path)),
  ];
  // A step that fails changes neither how the command ended, nor whether the others are taken.
  for (const step of steps) {
    try {
      await step();
    } catch (error) {
      outcome.unclean ??= messageOf(error);
    }
  }
  clearInterval(touching);
  return { ...outcome, dropped: log.dropped, notes: notes.length > 0 ? notes : undefined };
}

async function start(
  folder: string,
  job: RunnerJob,
  sandbox: Sandbox,
  onOutput: (chunk: Buffer) => void,
): Promise<ProcessGroup> {
  if (job.engine) return (await import("./container.js")).startContainer(job, job.engine, folder, onOutput);
  return job.confinement ? sandbox.start(job, job.confinement, onOutput) : startGroup(job, onOutput);
}

function watch(folder: string, job: RunnerJob, group: ProcessGroup, log: OutputLog): Promise<CommandEnding> {
  return new Promise((resolve) => {
    const end = (ending: CommandEnding): void => {
      timeout?.clear();
      clearInterval(ticks);
      resolve(ending);
    };
    const timeout = job.timeoutMs ? new AwakeTimer(job.timeoutMs, () => end({ how: "timed-out" })) : undefined;
    const ticks = setInterval(() => {
      if (shouldStop(folder)) return end({ how: "stopped" });
      try {
        log.save();
      } catch {
        // The last save tries again and reports the error. It must not end the run's other commands.
      }
    }, TICK_MS);
    group.exited.then(
      (code) => end({ how: "exited", code }),
      () => end({ how: "lost" }),
    );
  });
}
