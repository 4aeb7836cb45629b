// The detached process that owns one command, so that the command, its timeout and its output outlive any worker.

import { closeSync, existsSync, fsyncSync, openSync, utimes } from "node:fs";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { AwakeTimer, messageOf } from "#engine";
import { isDiskFull } from "../../lib/store/disk.js";
import { COMMAND_FILES, type CommandEnding, type CommandOutcome, readOutput } from "../../lib/system/command-files.js";
import { writePrivate } from "../../lib/system/home.js";
import { tryLock } from "../../lib/system/lock.js";
import { removeMade } from "./absent.js";
import type { Confinement, RunnerJob } from "./job.js";
import { OutputLog } from "./output.js";
import { syncRefs } from "./private-refs.js";
import { type ProcessGroup, startGroup } from "./process-group.js";

const TICK_MS = 50;
/** A worker that asks whether the lock is held holds it for an instant itself. */
const LOCK_WAIT_MS = 2000;
const FAILED = /No such file|ENOENT|not found|Cannot find|Read-only file system|EROFS|Operation not permitted/i;

// Standard error is a pipe to the worker, which may have died. Even mkfifo's empty output would then be an error.
process.stderr.on("error", () => undefined);

const folder = String(process.argv[2]);
const job = (await json(process.stdin)) as RunnerJob;
const release = tryLock(join(folder, COMMAND_FILES.lock), LOCK_WAIT_MS);
if (release && !existsSync(join(folder, COMMAND_FILES.claim))) {
  claim();
  const outcome = await run().catch((error): CommandOutcome => {
    if (isDiskFull(error)) throw error;
    return { how: "unstarted", cause: messageOf(error) };
  });
  // If this fails, the next worker takes the checkpoint, using the files' change times.
  await checkpointIfOrphaned().catch(() => undefined);
  await retryWhileDiskFull(() => writePrivate(join(folder, COMMAND_FILES.outcome), JSON.stringify(outcome)));
}
release?.();
process.exit();

/** The claim reaches the disk before the command starts, so that not even a power cut runs it twice. */
function claim(): void {
  closeSync(openSync(join(folder, COMMAND_FILES.claim), "wx"));
  const entries = openSync(folder, "r");
  fsyncSync(entries);
  closeSync(entries);
}

/** The next worker may come hours later, and what changes until then is not this command's. */
async function checkpointIfOrphaned(): Promise<void> {
  if (!job.standby || process.ppid === job.standby.worker) return;
  const ended = Date.now() + 1;
  await (await import("../runtime/snapshot.js")).snapshotForNextWorker(folder, job.standby, ended);
}

/** If this process dies, as in a reboot, the claim's time says until when the command ran. */
function touchClaim(): void {
  const now = new Date();
  utimes(join(folder, COMMAND_FILES.claim), now, now, () => undefined);
}

function shouldStop(): boolean {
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
async function retryWhileDiskFull(write: () => void): Promise<void> {
  while (!tryWrite(write) && !shouldStop()) await sleep(TICK_MS);
}

/** Throws only if the command has not started. */
async function run(): Promise<CommandOutcome> {
  if (shouldStop()) return { how: "stopped" };
  const log = new OutputLog(folder);
  const { confinement, engine } = job;
  const syncAll = (): string[] => (confinement?.refs ?? []).flatMap(syncRefs);
  const notes = syncAll();
  const sandbox =
    confinement && !engine ? await (await import("./os-sandbox.js")).openSandbox(job, confinement) : undefined;
  const group = await start(sandbox ?? job, (chunk) => log.add(chunk)).catch(async (error) => {
    await sandbox?.close();
    throw error;
  });
  const outcome: CommandOutcome = await watch(group, log);

  const steps = [
    () => group.end(),
    () => retryWhileDiskFull(() => log.save()),
    async () => (outcome.blocked = await sandbox?.close()),
    () => notes.push(...syncAll()),
    () =>
      confinement &&
      !engine &&
      outcome.how === "exited" &&
      notes.push(...closedFolderHints(confinement, readOutput(folder))),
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
  return { ...outcome, dropped: log.dropped, notes: notes.length > 0 ? notes : undefined };
}

async function start(
  { argv, env }: Pick<RunnerJob, "argv" | "env">,
  onOutput: (chunk: Buffer) => void,
): Promise<ProcessGroup> {
  if (job.engine) return (await import("./container.js")).startContainer(job, job.engine, folder, onOutput);
  return startGroup({ ...job, argv, env }, join(folder, COMMAND_FILES.pipe), onOutput);
}

function watch(group: ProcessGroup, log: OutputLog): Promise<CommandEnding> {
  return new Promise((resolve) => {
    group.exited.then(
      (code) => resolve({ how: "exited", code }),
      () => resolve({ how: "lost" }),
    );
    if (job.timeoutMs) new AwakeTimer(job.timeoutMs, () => resolve({ how: "timed-out" }));
    setInterval(touchClaim, TICK_MS);
    setInterval(() => (shouldStop() ? resolve({ how: "stopped" }) : tryWrite(() => log.save())), TICK_MS);
  });
}

/** A closed folder looks empty, so a failure in it would otherwise be taken for a missing file. */
function closedFolderHints({ closed = [], writable }: Confinement, output: string): string[] {
  const failures = output
    .split("\n")
    .filter((line) => FAILED.test(line) && !writable.some((open) => line.includes(open)));
  return closed
    .filter((folder) => failures.some((line) => line.includes(`${folder}/`)))
    .map(
      (folder) =>
        `In ${folder}, the sandbox shows only the open folders and, read-only, the toolchains. If the task needs more, the user can open it with --root or --read-outside, or by approving add_root.`,
    );
}
