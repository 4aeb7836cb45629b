import { realpathSync } from "node:fs";
import { resolve } from "node:path";
import { isRoot, MAX_TIMER_MS, OutlastError, UsageError } from "#engine";
import type { Session } from "../lib/client/session.js";
import { isFolder } from "../lib/system/home.js";
import { tryLock } from "../lib/system/lock.js";
import { ServiceFiles, thisBuild } from "../lib/system/service-record.js";
import { onEnd } from "./endings.js";
import { type Address, type Probe, serveHealth } from "./health.js";
import { log } from "./log.js";
import { runWorker } from "./worker.js";

const LOCK_WAIT_MS = 1000;
/** Time allowed after the drain, to close connections and flush spans. */
const SHUTDOWN_MS = 10_000;

interface ForegroundOptions {
  roots: string[];
  drainMs: number;
  health?: Address;
  metrics?: Address;
  signal: AbortSignal;
}

/**
 * A worker in this process. With roots, it takes the place of this home's background service. Without them it serves a
 * cluster's shared runs, or where the store is this machine's own, it works beside the service.
 */
export async function workInForeground(
  session: Session,
  { drainMs, health, metrics, signal, ...given }: ForegroundOptions,
): Promise<void> {
  const { home } = session;
  const { settings } = session.environment();
  const roots = given.roots.map((root) => folderAt(resolve(session.cwd, root)));
  if (roots.length > 0 && !settings.TEMPORAL_ADDRESS)
    throw new UsageError("--root is for a cluster, so set TEMPORAL_ADDRESS. The embedded service serves every folder.");
  const isSecond = roots.length === 0 && !settings.OUTLAST_DATABASE_URL;
  const address = String(isSecond ? (await session.service.start()).temporal?.address : settings.TEMPORAL_ADDRESS);

  let probe: Probe = async () => "It is starting.";
  if (health) await serveHealth(health, async () => (signal.aborted ? "It is draining." : probe()));
  onEnd(({ id, kind, status }) => {
    if (isRoot(id)) log(`Run ${id} has ended: ${status}.`, { run: id, kind, status });
  });

  const files = new ServiceFiles(home);
  const unlock = roots.length > 0 ? await replaceService(session, files) : undefined;
  const { pid } = process;
  const record = { build: thisBuild(), supervisor: { pid }, worker: { pid }, temporal: { address }, roots };
  const onReady = (ready: Probe): void => {
    probe = ready;
    if (unlock) files.publish({ ...record, phase: "ready" });
    const served = [...(settings.OUTLAST_DATABASE_URL ? ["fleets, sweeps"] : []), ...roots].join(", ");
    log(`Serving ${served || "the background service's runs"} on ${address}.`);
  };
  signal.addEventListener("abort", () => {
    log("Draining.");
    setTimeout(giveUp, Math.min(drainMs + SHUTDOWN_MS, MAX_TIMER_MS)).unref();
  });
  try {
    const embedded = settings.TEMPORAL_ADDRESS ? undefined : Promise.resolve(address);
    const role = isSecond ? { isSecond, embedded } : { roots };
    await runWorker({
      home,
      settings,
      ...role,
      isUnsupervised: true,
      drainMs,
      metrics: metrics?.text,
      signal,
      onReady,
    });
  } finally {
    if (unlock) files.retract();
    unlock?.();
  }
}

/** A clean stop waits for PostgreSQL and Temporal for as long as they are down. Exiting without one loses no run. */
function giveUp(): void {
  log("The drain did not finish, so stopping without it. Other workers take over its work.", {}, "warn");
  process.exit(1);
}

function folderAt(path: string): string {
  if (!isFolder(path)) throw new UsageError(`--root ${path} is not a folder.`);
  return realpathSync.native(path);
}

async function replaceService(session: Session, files: ServiceFiles): Promise<() => void> {
  if (!files.read()?.roots) await session.service.stop();
  const unlock = tryLock(files.lock, LOCK_WAIT_MS);
  if (unlock) return unlock;
  throw new OutlastError(
    "Another worker serves this home's folders. Stop it, or give this one an OUTLAST_HOME of its own.",
  );
}
