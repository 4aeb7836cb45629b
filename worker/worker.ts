import { readFile, rm } from "node:fs/promises";
import { hostname } from "node:os";
import { Client } from "@temporalio/client";
import { Worker, type WorkerOptions } from "@temporalio/worker";
import { CLUSTER_MARK, longQueue, touchesMachine, type Variables } from "#engine";
import { createActivities, KIND_WORKERS } from "../activities/index.js";
import type { Dependencies } from "../activities/runtime/attempt.js";
import { countLostCalls } from "../activities/runtime/model-calls.js";
import { Stops } from "../activities/runtime/stops.js";
import { Transcripts } from "../activities/runtime/transcripts.js";
import { openStore, type Store } from "../lib/store/store.js";
import { readEnvironment } from "../lib/system/handover.js";
import { type Home, taskQueueOf } from "../lib/system/home.js";
import { packagePath } from "../lib/system/installation.js";
import { findLeftovers } from "../lib/system/leftovers.js";
import { whyNotServed } from "../lib/system/served-roots.js";
import { homeEnvironment } from "../lib/system/settings.js";
import { signedPayloads, signingKey } from "../lib/system/signing.js";
import { createConnector } from "./connect.js";
import { dispatch } from "./dispatch.js";
import { type Probe, probeOf } from "./health.js";
import { requireOneNamespace, WorkerLease } from "./lease.js";
import { log, logFailure } from "./log.js";
import { type Queue, treeQueue, versionedQueue } from "./queues.js";
import { Reconciler } from "./reconcile.js";
import { mirrorSchedules } from "./schedules.js";
import { onceUp, sleepUnlessAborted } from "./sleep.js";
import { installRuntime, startTracing } from "./telemetry.js";
import { TreeWorkers } from "./tree-workers.js";
import { countWorkingTime } from "./working-time.js";

const SLOTS = Math.max(2, Number.parseInt(process.env.OUTLAST_SLOTS ?? "", 10) || 256);

export interface WorkerSetup {
  home: Home;
  settings: Variables;
  /** Resolves to the embedded server's address once it is up, so that the two can start side by side. */
  embedded?: Promise<string>;
  /** The only folders that it works in. With an empty list, it serves only the runs that need no machine. */
  roots?: string[];
  /** The top-level run of the only tree that it serves. It does nothing else for the machine or the cluster. */
  tree?: string;
  /** The machine's own worker is alive, so its tasks are not taken over. */
  isSecond?: boolean;
  /** No supervisor would start it again, so it waits for a store or a Temporal that is not up yet. */
  isUnsupervised?: boolean;
  /** How long work in progress may take to finish once `signal` has fired. */
  drainMs?: number;
  /** Shuts the worker down. Unfinished work is left for the next worker, never treated as a user's stop. */
  signal: AbortSignal;
  /** Where to serve Prometheus's metrics, as `IP:PORT`. */
  metrics?: string;
  onReady(probe: Probe): void;
}

/** The composition root: the store, the activities, Temporal's workers, and the loops that join store and Temporal. */
export async function runWorker(setup: WorkerSetup): Promise<void> {
  const { home, settings, roots, tree, signal } = setup;
  const reach = <T>(open: () => Promise<T>): Promise<T | undefined> =>
    setup.isUnsupervised ? onceUp(open, signal) : open();
  const store = await reach(() => openStore(home, settings, log));
  if (!store) return;
  const cluster = await store.join();
  // Before any call is made again, so that the limits know of the last worker's.
  await countLostCalls(store).catch(logFailure("Could not count the lost model calls"));
  const key = cluster?.key ?? signingKey(home);
  const code = await readFile(packagePath("dist/workflow-bundle.js"), "utf8");
  const connect = await createConnector(settings, setup.embedded);
  const stopTracing = await startTracing(settings);
  // After everything else that may throw, because it keeps the process alive until a connection is closed.
  installRuntime(setup.metrics);
  const stops = new Stops(store.runs);
  const dependencies = {
    store,
    stops,
    transcripts: new Transcripts(store),
    admit: createAdmit(home, settings, roots),
    kinds: KIND_WORKERS,
    slots: SLOTS,
    obeysTemporal: !setup.embedded,
    ownTree: tree,
  };
  const connected = await reach(connect);
  if (!connected) return store.close();
  const link = {
    ...connected,
    dataConverter: signedPayloads(key),
    identity: `${process.pid}@${hostname()}`,
  };
  if (cluster) await requireOneNamespace(store, cluster.queue, link.namespace);
  const client = new Client(link);
  const mark = cluster ? CLUSTER_MARK : "";
  const queues = queuesFor(setup, cluster?.queue).map(
    (queue): Queue => ({ ...queue, client, taskQueue: versionedQueue(queue.name, code, key) + mark }),
  );
  const options = { ...link, activities: createActivities(dependencies), shutdownGraceTime: setup.drainMs ?? 0 };
  const workers = await Promise.all(queues.flatMap(({ taskQueue }) => workersFor({ ...options, taskQueue }, code)));

  const probe = probeOf(store, link);
  const loops = Promise.all([
    ...queues.flatMap((queue) => [
      serveQueue(dependencies, queue, setup),
      !tree && countWorkingTime(store, queue, probe, signal),
    ]),
    !tree && cleanUpLeftovers(store, signal),
  ]);
  const serving = Promise.all(workers.map((worker) => worker.runUntil(loops)));
  // Work that is being drained can still be stopped.
  const drained = new AbortController();
  const watching = store.changes.each({ topic: "wakes", signal: drained.signal, debounceMs: () => 0 }, () =>
    stops.look().catch(logFailure("Could not look for stops")),
  );
  setup.onReady(probe);
  await serving.finally(() => drained.abort());
  await watching;
  await link.connection.close();
  await store.close();
  await stopTracing?.();
}

function queuesFor({ home, roots, tree }: WorkerSetup, shared?: string): Array<Omit<Queue, "client" | "taskQueue">> {
  if (tree) return [{ name: treeQueue(taskQueueOf(home), tree), shared: false, tree }];
  return [
    ...(roots?.length === 0 ? [] : [{ name: taskQueueOf(home), shared: false }]),
    ...(shared ? [{ name: shared, shared: true }] : []),
  ];
}

/** For each run, returns the environment to serve it in, or the reason why this worker will not. */
function createAdmit(home: Home, variables: Variables, roots?: string[]): Dependencies["admit"] {
  return ({ id, spec, placement }) => {
    if (placement?.shared) {
      if (touchesMachine(spec)) return "It is open to every worker, and may not use the files of any.";
      return readEnvironment(home, id) ?? homeEnvironment(home, variables);
    }
    return (
      (roots && whyNotServed(home, roots, spec)) ??
      readEnvironment(home, id) ??
      "The environment that this run was started with is gone."
    );
  };
}

function workersFor(options: WorkerOptions, code: string): Array<Promise<Worker>> {
  // Activities pace their own heartbeats.
  const common = { ...options, maxHeartbeatThrottleInterval: 200, maxConcurrentActivityTaskExecutions: SLOTS };
  return [
    Worker.create({
      ...common,
      workflowBundle: { code },
      // How long a dead worker's workflows wait before another may take them.
      stickyQueueScheduleToStartTimeout: "1s",
      maxCachedWorkflows: 300,
      // A workflow task holds its slot for as long as its local activities last.
      maxConcurrentWorkflowTaskExecutions: 256,
      maxConcurrentLocalActivityExecutions: 512,
    }),
    Worker.create({ ...common, taskQueue: longQueue(options.taskQueue), maxConcurrentActivityTaskPolls: 2 }),
  ];
}

async function serveQueue(dependencies: Dependencies, queue: Queue, setup: WorkerSetup): Promise<unknown> {
  const { signal, isSecond } = setup;
  const lease = dependencies.store.site && !queue.tree ? new WorkerLease(dependencies.store, queue) : undefined;
  const isMain = !isSecond && !queue.shared && !queue.tree;
  await lease?.renew();
  return Promise.all([
    lease?.keepRenewing(signal),
    dispatch(dependencies.store, queue, signal),
    // A second worker may be of another build, and the two would undo each other's repairs.
    !isSecond && new Reconciler(dependencies, queue, queue.shared ? lease : undefined).run(signal),
    isMain && mirrorSchedules(dependencies, queue, signal),
    isMain && new TreeWorkers(dependencies.store, queue, setup).run(),
  ]);
}

const EVERY_MS = 60_000;

/** Removes what a killed process left, and what a shared run that ended on another machine had on this one. */
async function cleanUpLeftovers(store: Store, signal: AbortSignal): Promise<void> {
  const { home, runs } = store;
  const cleanUp = async (settledMs?: number): Promise<void> => {
    const open = (await runs.open()).map(({ id }) => id);
    for (const path of findLeftovers(home, open, settledMs)) await rm(path, { recursive: true, force: true });
  };
  const failed = logFailure("Could not clean up");
  // A run that ended just before the previous worker died is not settled yet, and needs its files for that.
  await cleanUp(Infinity).catch(failed);
  while (await sleepUnlessAborted(EVERY_MS, signal)) {
    await cleanUp().catch(failed);
    await countLostCalls(store).catch(failed);
  }
}
