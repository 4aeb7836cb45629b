import { type ChildProcess, fork } from "node:child_process";
import { aborted } from "node:util";
import { OutlastError, type Variables } from "#engine";
import { hasWork } from "../lib/client/has-work.js";
import { isFromHere } from "../lib/store/cluster.js";
import { openStore, type Store } from "../lib/store/store.js";
import type { Home } from "../lib/system/home.js";
import { programPath } from "../lib/system/installation.js";
import { tryLock } from "../lib/system/lock.js";
import { ServiceFiles, type ServiceRecord, thisBuild } from "../lib/system/service-record.js";
import { EmbeddedTemporal } from "./embedded-temporal.js";
import { log, logFailure } from "./log.js";
import { activeOn, markRecovered } from "./queues.js";
import { onceUp, sleepUnlessAborted } from "./sleep.js";
import { SupervisedProcess } from "./supervised-process.js";

const TICK_MS = 5000;
/** Longer than a client's check of the lock, and short enough for a redundant supervisor to exit quickly. */
const LOCK_WAIT_MS = 250;

/**
 * Keeps Temporal and a worker running until stopped or idle. Returns at once if another supervisor does. If either
 * cannot start, it calls `onProblem`, and keeps trying for as long as it has a run or a schedule to serve.
 */
export async function supervise(
  home: Home,
  shutdown: AbortController,
  onProblem: (problem: string) => void,
): Promise<void> {
  const files = new ServiceFiles(home);
  const unlock = tryLock(files.lock, LOCK_WAIT_MS);
  if (!unlock) return;

  let record: ServiceRecord = { phase: "starting", build: thisBuild(), supervisor: { pid: process.pid } };
  const publish = (change: Partial<ServiceRecord>): void => {
    record = { ...record, ...change };
    try {
      if (!shutdown.signal.aborted) files.publish(record);
    } catch (error) {
      logFailure("Could not publish the service's state")(error);
    }
  };
  publish({});

  const children: Array<{ stop(): Promise<void> }> = [];
  try {
    const idleMs = idleMsOf(process.env);
    // Only the store can say whether there is work.
    const open = (): Promise<Store> => openStore(home, process.env, log);
    const opening = onceUp(open, shutdown.signal, (problem) => {
      publish({ problem });
      onProblem(problem);
    });
    const store = await Promise.race([opening, aborted(shutdown.signal, shutdown)]);
    if (!store) return;
    publish({ problem: undefined });
    let giveUp: (error: Error) => void;
    const gaveUp = new Promise<never>((_, reject) => (giveUp = reject));
    const problems: { temporal?: string; worker?: string } = {};
    const reporter = (part: keyof typeof problems) => async (problem?: string) => {
      if (problem && !(await hasWork(store).catch(() => true))) return giveUp(new Error(problem));
      if (problem) {
        log(`${problem} Trying again.`);
        onProblem(problem);
      }
      problems[part] = problem;
      publish({ problem: problems.temporal ?? problems.worker });
    };

    const address = process.env.TEMPORAL_ADDRESS;
    if (address) publish({ temporal: { address } });
    const temporal = address
      ? undefined
      : new EmbeddedTemporal(home, { publish, report: reporter("temporal"), onReplaced: () => worker.restart() });
    let failure: string | undefined;
    const worker: SupervisedProcess = new SupervisedProcess({
      name: "The worker",
      start() {
        const child = startWorker(home, temporal);
        failure = undefined;
        publish({ phase: record.phase === "installing" ? record.phase : "starting", worker: { pid: child.pid ?? 0 } });
        child.on("message", (message: string | { failure: string }) => {
          if (typeof message === "object") failure = message.failure;
          if (message !== "ready") return;
          worker.markUp();
          publish({ phase: "ready" });
        });
        activeOn(store, { shared: false })
          .then((runs) => markRecovered(store, runs))
          .catch(logFailure("Could not mark the recovery"));
        return child;
      },
      lastError: () => failure,
      report: reporter("worker"),
    });
    children.push(worker, ...(temporal ? [temporal] : []));
    const idle = async (): Promise<void> => {
      // Idle time counts only once ready, so that the command that started the service gets to use it.
      while (record.phase !== "ready") if (!(await sleepUnlessAborted(100, shutdown.signal))) return;
      log(`Outlast ${record.build.version} is serving on ${record.temporal?.address}.`);
      await untilIdle(store, files, idleMs, () => publish({}), shutdown.signal);
    };
    // `idle` reads the store, and so would not notice a stop for as long as PostgreSQL is away.
    await Promise.race([gaveUp, idle(), aborted(shutdown.signal, shutdown)]);
  } finally {
    shutdown.abort();
    files.retract();
    for (const child of children) await child.stop();
    unlock();
  }
}

export function idleMsOf({ OUTLAST_IDLE_SECONDS }: Variables): number {
  const seconds = Number(OUTLAST_IDLE_SECONDS ?? 30 * 60);
  if (Number.isNaN(seconds)) throw new OutlastError("OUTLAST_IDLE_SECONDS is not a number. Correct it or unset it.");
  return Math.max(1, seconds) * 1000;
}

function startWorker(home: Home, temporal?: EmbeddedTemporal): ChildProcess {
  const child = fork(programPath("worker"), [JSON.stringify(home)], {
    stdio: ["ignore", "inherit", "inherit", "ipc"],
  });
  // A worker that has died meanwhile is started again, and asks again.
  child.once("message", () => temporal?.addressOnceUp().then((address) => child.send(address, () => {})));
  return child;
}

async function untilIdle(
  store: Store,
  files: ServiceFiles,
  idleMs: number,
  republish: () => void,
  signal: AbortSignal,
): Promise<void> {
  let busyAt = Date.now();
  const isIdle = async (): Promise<boolean> => {
    const [newest] = await store.runs.list({ limit: 1 });
    busyAt = (await hasWork(store))
      ? Date.now()
      : Math.max(busyAt, newest && isFromHere(store, newest) ? newest.updated_at : 0);
    if (Date.now() - busyAt < idleMs) return false;
    // A client writes its run and then reads our record; we retract and then read the runs. One sees the other.
    files.retract();
    if (!(await hasWork(store).catch(() => true))) return true;
    republish();
    return false;
  };
  do {
    await Promise.resolve()
      .then(() => store.reserve.adjust())
      .catch(logFailure("Could not set disk space aside"));
    if (await isIdle().catch(logFailure("Could not look for open runs"))) return log("Idle, so stopping.");
  } while (await sleepUnlessAborted(Math.min(TICK_MS, idleMs), signal));
}
