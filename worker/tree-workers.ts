import { fork } from "node:child_process";
import { isAtWork, isInOutage, type Run, rootOf } from "#engine";
import { isFromHere } from "../lib/store/cluster.js";
import type { Store } from "../lib/store/store.js";
import { programPath } from "../lib/system/installation.js";
import { log, logFailure } from "./log.js";
import { markRecovered, type Queue, treeQueuePrefix, workflowOf } from "./queues.js";
import { SupervisedProcess } from "./supervised-process.js";
import type { WorkerSetup } from "./worker.js";

/** How long a worker outlives its tree's last work: Temporal's list lags, and a person may be about to answer. */
const LINGER_MS = { halted: 2000, waiting: 60_000 };
const ASK_TEMPORAL_EVERY_MS = 30_000;
const DEBOUNCE_MS = 200;

/** `address` is the embedded server's. */
export type TreeSetup = Pick<WorkerSetup, "home" | "settings" | "roots" | "drainMs"> & {
  tree: string;
  address?: string;
};

/** Keeps a worker process up for each of this machine's trees that has its own, for as long as the tree has work. */
export class TreeWorkers {
  private readonly workers = new Map<string, { process: SupervisedProcess; neededAt: number; stop?: Promise<void> }>();
  private askedAt = -Infinity;

  /** `queue` and `setup` are those of the machine's worker. */
  constructor(
    private readonly store: Store,
    private readonly queue: Queue,
    private readonly setup: WorkerSetup,
  ) {}

  async run(): Promise<void> {
    const { signal, drainMs } = this.setup;
    await this.store.changes.each({ topic: "wakes", signal, debounceMs: () => DEBOUNCE_MS }, () =>
      this.pass().catch(logFailure("Could not look for runs that need their own worker")),
    );
    await Promise.all([...this.workers.values()].map(({ process, stop }) => stop ?? process.stop(drainMs)));
  }

  private async pass(): Promise<void> {
    const active = await this.active();
    const working = active.filter((run) => isAtWork(run) || isInOutage(run) || run.stopping);
    this.keepUp([...working.map(({ id }) => rootOf(id)), ...(await this.store.wakes.dueTrees())]);

    const open = new Set(active.map(({ id }) => rootOf(id)));
    const idle = () =>
      [...this.workers].filter(
        ([tree, { neededAt, stop }]) =>
          !stop && performance.now() - neededAt > LINGER_MS[open.has(tree) ? "waiting" : "halted"],
      );
    if (idle().length === 0 && performance.now() - this.askedAt < ASK_TEMPORAL_EVERY_MS) return;
    this.askedAt = performance.now();
    this.keepUp(await this.treesWithTasks());
    for (const [tree, worker] of idle()) worker.stop = worker.process.stop().then(() => void this.workers.delete(tree));
  }

  private async active(): Promise<Run[]> {
    return (await this.store.runs.activeOnOwnWorkers()).filter((run) => isFromHere(this.store, run));
  }

  /** The store does not show all work: a halted run has yet to be settled, and a run works on beside a child that waits. */
  private async treesWithTasks(): Promise<string[]> {
    const { client, name } = this.queue;
    const query = `ExecutionStatus = "Running" AND TaskQueue STARTS_WITH ${JSON.stringify(treeQueuePrefix(name))}`;
    const trees = new Set<string>();
    for await (const { workflowId: id } of client.workflow.list({ query })) {
      const workflow = trees.has(rootOf(id)) ? undefined : await workflowOf(this.queue, id);
      if (workflow?.status.name !== "RUNNING") continue;
      const { pendingWorkflowTask, pendingActivities } = workflow.raw;
      if (pendingWorkflowTask || pendingActivities?.length) trees.add(rootOf(id));
    }
    return [...trees];
  }

  /** A worker that is being stopped is replaced by a later pass, so that a tree never has two. */
  private keepUp(trees: readonly string[]): void {
    for (const tree of new Set(trees)) {
      const worker = this.workers.get(tree) ?? { process: this.start(tree), neededAt: 0 };
      worker.neededAt = performance.now();
      this.workers.set(tree, worker);
    }
  }

  private start(tree: string): SupervisedProcess {
    const { home, settings, roots, drainMs, embedded } = this.setup;
    let failure: string | undefined;
    let wasUp = false;
    const worker: SupervisedProcess = new SupervisedProcess({
      name: `The worker of run ${tree}`,
      start: async () => {
        const setup: TreeSetup = { home, settings, roots, drainMs, tree, address: await embedded };
        if (wasUp) this.markRecovered(tree).catch(logFailure("Could not mark the recovery"));
        [failure, wasUp] = [undefined, false];
        // Detached, so that a terminal's Ctrl-C drains it through us. The argument is for people who read `ps`.
        const child = fork(programPath("treeWorker"), [tree], {
          detached: true,
          stdio: ["ignore", "inherit", "inherit", "ipc"],
        });
        child.on("message", (message: string | { failure: string }) => {
          if (typeof message === "object") failure = message.failure;
          if (message === "loaded") child.send(setup, () => {});
          if (message !== "ready") return;
          log(`Run ${tree} has its own worker, process ${child.pid}.`);
          wasUp = true;
          worker.markUp();
        });
        return child;
      },
      lastError: () => failure,
      report: (problem) => problem && this.report(tree, `${problem} Trying again.`),
    });
    return worker;
  }

  private async markRecovered(tree: string): Promise<void> {
    const runs = (await this.active()).filter(({ id }) => rootOf(id) === tree);
    await markRecovered(this.store, runs);
  }

  private report(tree: string, text: string): void {
    log(text);
    this.store.journal
      .append(tree, { type: "notice", topic: "own-worker", text })
      .catch(logFailure(`Could not tell run ${tree}`));
  }
}
