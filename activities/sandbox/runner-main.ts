// The detached process that owns one command, so that the command, its timeout and its output outlive any worker.

import { closeSync, existsSync, fsyncSync, openSync, utimes } from "node:fs";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../lib/engine/errors.js";
import { AwakeTimer } from "../../lib/engine/signals.js";
import { isDiskFull } from "../../lib/store/disk.js";
import { readOutput } from "../../lib/system/command-files.js";
import { writePrivate } from "../../lib/system/home.js";
import { tryLock } from "../../lib/system/lock.js";
import { removeMade } from "./absent.js";
import { closedHint } from "./hints.js";
import { type Ending, FILES, type Job, type Outcome } from "./job.js";
import { OutputLog } from "./output.js";
import { syncRefs } from "./private-refs.js";
import { type ProcessGroup, startGroup } from "./process-group.js";

const TICK_MS = 50;
/** A worker that asks whether the lock is held holds it for an instant itself. */
const LOCK_WAIT_MS = 2000;

// Standard error is a pipe to the worker, which may have died. Even mkfifo's empty output would then be an error.
process.stderr.on("error", () => undefined);

const folder = String(process.argv[2]);
const job = (await json(process.stdin)) as Job;
const release = tryLock(join(folder, FILES.lock), LOCK_WAIT_MS);
if (release && !existsSync(join(folder, FILES.claim))) {
  claim();
  const outcome = await run().catch((error): Outcome => {
    if (isDiskFull(error)) throw error;
    return { how: "unstarted", cause: messageOf(error) };
  });
  // If this fails, the next worker takes the checkpoint, and goes by the files' times.
  await checkpointIfOrphaned().catch(() => undefined);
  await onceThereIsRoom(() => writePrivate(join(folder, FILES.outcome), JSON.stringify(outcome)));
}
release?.();
process.exit();

/** The claim reaches the disk before the command starts, so that not even a power cut runs it twice. */
function claim(): void {
  closeSync(openSync(join(folder, FILES.claim), "wx"));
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
function showLife(): void {
  const now = new Date();
  utimes(join(folder, FILES.claim), now, now, () => undefined);
}

function isUnwanted(): boolean {
  return existsSync(join(folder, FILES.stop)) || !existsSync(folder);
}

function fits(write: () => void): boolean {
  try {
    write();
    return true;
  } catch (error) {
    if (isDiskFull(error)) return false;
    throw error;
  }
}

/** On a full disk, this process holds the only copy of what the command did. The service soon gives up its reserve. */
async function onceThereIsRoom(write: () => void): Promise<void> {
  while (!fits(write) && !isUnwanted()) await sleep(TICK_MS);
}

/** Throws only if the command has not started. */
async function run(): Promise<Outcome> {
  if (isUnwanted()) return { how: "stopped" };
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
  const outcome: Outcome = await watch(group, log);

  const steps = [
    () => group.end(),
    () => onceThereIsRoom(() => log.save()),
    async () => (outcome.blocked = await sandbox?.close()),
    () => notes.push(...syncAll()),
    () =>
      confinement && !engine && outcome.how === "exited" && notes.push(...closedHint(confinement, readOutput(folder))),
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
  { argv, env }: Pick<Job, "argv" | "env">,
  onOutput: (chunk: Buffer) => void,
): Promise<ProcessGroup> {
  if (job.engine) return (await import("./container.js")).startContainer(job, job.engine, folder, onOutput);
  return startGroup({ ...job, argv, env }, join(folder, FILES.pipe), onOutput);
}

function watch(group: ProcessGroup, log: OutputLog): Promise<Ending> {
  return new Promise((resolve) => {
    group.exited.then(
      (code) => resolve({ how: "exited", code }),
      () => resolve({ how: "lost" }),
    );
    if (job.timeoutMs) new AwakeTimer(job.timeoutMs, () => resolve({ how: "timed-out" }));
    setInterval(showLife, TICK_MS);
    setInterval(() => (isUnwanted() ? resolve({ how: "stopped" }) : fits(() => log.save())), TICK_MS);
  });
}
