import { LRUCache } from "lru-cache";
import { ancestorsOf, isActive, isAtWork, isClockRunning, oneLine, plainCause, type Run } from "#engine";
import type { Dependencies } from "../activities/runtime/attempt.js";
import { isUninterrupted } from "../activities/runtime/attempt.js";
import { settle } from "../activities/runtime/settle.js";
import { diagnose, OUR_TERMINATION, type Peers } from "./diagnose.js";
import { rejectionReason, wake } from "./dispatch.js";
import type { WorkerLease } from "./lease.js";
import { log, logFailure } from "./log.js";
import { type Queue, servedOn, workflowOf } from "./queues.js";
import { sleepUnlessAborted } from "./sleep.js";

const EVERY_MS = 3000;
/** A run that has written an event this recently is assumed healthy. */
const QUIET_MS = 2000;
/** The longest that a run which waits for a person goes unchecked. */
const MAX_UNCHECKED_MS = 10 * 60_000;
const PASSES_PER_CLEARING = 10;
/** How many executions in a row may fail with no progress before the run pauses. */
const MAX_FAILURES = 3;
/** Failures further apart than this are not in a row: the execution between them was working, or waiting. */
const FORGET_FAILURE_MS = 5 * 60_000;

/**
 * Returns every active run a working workflow. Temporal's copy of a run is a cache, so whatever is wrong with it, the answer
 * is a fresh execution, which carries on from the journal.
 */
export class Reconciler {
  private passes = 0;
  /** When each active run was last found healthy. */
  private healthyAt = new Map<string, number>();
  private readonly failures = new LRUCache<string, { progress: string; count: number; at: number }>({ max: 1000 });

  /** Without `lease`, this is the queue's only worker. */
  constructor(
    private readonly dependencies: Dependencies,
    private readonly queue: Queue,
    private readonly lease?: WorkerLease,
  ) {}

  async run(signal: AbortSignal): Promise<void> {
    if (!this.lease) await this.takeOver().catch(logFailure("Could not take over"));
    while (await sleepUnlessAborted(EVERY_MS, signal)) await this.pass(signal).catch(logFailure("Could not reconcile"));
  }

  /**
   * Restarts the previous worker's tasks at once, because waiting for their timeouts would be most of a recovery. If a
   * live second worker held one, its model call is repeated.
   */
  private async takeOver(): Promise<void> {
    const runs = await servedOn(this.dependencies.store, this.queue);
    await Promise.all(runs.map((run) => this.reconcile(run, { otherQueues: [], deadBefore: performance.timeOrigin })));
  }

  private async pass(signal: AbortSignal): Promise<void> {
    if (this.lease && !(await this.lease.isOldest())) return;
    const runs = await servedOn(this.dependencies.store, this.queue);
    const otherQueues = (await this.lease?.otherQueues()) ?? [];
    this.healthyAt = new Map(runs.map(({ id }) => [id, this.healthyAt.get(id) ?? 0]));
    const byId = new Map(runs.map((run) => [run.id, run]));
    const isDue = (run: Run): boolean =>
      isDueForCheck(run, byId.get(ancestorsOf(run.id)[0] ?? ""), this.healthyAt.get(run.id) ?? 0, Date.now());
    for (const run of runs.filter(isDue)) if (!signal.aborted) await this.reconcile(run, { otherQueues });
    if (this.passes++ % PASSES_PER_CLEARING === 0) await this.clearAbandoned(otherQueues);
  }

  /**
   * Cleans up workflows with no active run, on a task queue that nobody polls any more. If the run has halted, it still
   * needs settling. If there is no run, it is a schedule's fire, and Temporal skips later fires while it is open.
   */
  private async clearAbandoned(otherQueues: string[]): Promise<void> {
    const { client, name, taskQueue } = this.queue;
    const query = `ExecutionStatus = "Running" AND TaskQueue != ${JSON.stringify(taskQueue)}`;
    const ours = `TaskQueue = ${JSON.stringify(name)} OR TaskQueue STARTS_WITH ${JSON.stringify(`${name}-`)}`;
    for await (const listed of client.workflow.list({ query: `${query} AND (${ours})` })) {
      if (otherQueues.includes(listed.taskQueue)) continue;
      // The list is only eventually consistent.
      const workflow = await workflowOf(this.queue, listed.workflowId);
      if (workflow?.runId !== listed.runId || workflow.status.name !== "RUNNING") continue;
      const run = await this.dependencies.store.runs.find(listed.workflowId);
      if (!run) await client.workflow.getHandle(listed.workflowId, listed.runId).terminate(OUR_TERMINATION);
      else if (!isActive(run)) await this.restart(run, "It had yet to settle the run.");
    }
  }

  private reconcile(run: Run, peers: Peers): Promise<void> {
    return this.repair(run, peers)
      .catch((error: unknown) => {
        const refusal = rejectionReason(error);
        if (!refusal) throw error;
        return this.pause(run, `Temporal refuses its workflow: ${refusal}`);
      })
      .catch(logFailure(`Could not reconcile ${run.id}`));
  }

  private async repair(run: Run, peers: Peers): Promise<void> {
    const { store, obeysTemporal } = this.dependencies;
    if (store.inline.has(run.id)) return;
    const diagnosis = await diagnose(this.queue, run, peers);
    switch (diagnosis.state) {
      case "healthy":
        this.healthyAt.set(run.id, Date.now());
        return;
      case "missing":
        return wake(this.queue, { run: run.id, kind: run.kind });
      case "stranded":
        return this.restart(run, diagnosis.cause);
      case "paused":
        return obeysTemporal ? undefined : this.restart(run, diagnosis.cause);
      case "stopped": {
        const { cause, key } = diagnosis;
        const stop = { type: "stop_requested", why: plainCause(cause), ...(key && { key }) } as const;
        if (obeysTemporal) await store.journal.decide(run.id, (now) => (isUninterrupted(now, run) ? [stop] : []));
        // Even a stop is finished by a workflow.
        return this.restart(run, cause);
      }
      case "failed":
        if (this.countFailure(run) < MAX_FAILURES) return this.restart(run, diagnosis.cause);
        // First, so that a resume finds no workflow that is failing still.
        if ((await workflowOf(this.queue, run.id))?.status.name === "RUNNING")
          await this.queue.client.workflow.getHandle(run.id).terminate(OUR_TERMINATION);
        return this.pause(run, `Its workflow failed ${MAX_FAILURES} times in a row: ${diagnosis.cause}`);
    }
  }

  /** One request ends the old execution and starts the new, so the run is never seen with a terminated workflow. */
  private async restart({ id, kind }: Run, cause: string): Promise<void> {
    await wake(this.queue, { run: id, kind }, "TERMINATE_EXISTING");
    log(`Restarted the workflow of ${id} from the journal. ${oneLine(cause, 300)}`);
  }

  private countFailure(run: Run): number {
    const progress = [run.resumed_at, run.total_steps, run.total_calls, run.children].join();
    const last = this.failures.get(run.id);
    const count = last?.progress === progress && Date.now() - last.at < FORGET_FAILURE_MS ? last.count + 1 : 1;
    this.failures.set(run.id, { progress, count, at: Date.now() });
    return count;
  }

  private async pause(seen: Run, problem: string): Promise<void> {
    const { id } = seen;
    const why = plainCause(oneLine(problem, 500).replace(/\.?$/, "."), id);
    const { run } = await this.dependencies.store.journal.decide(id, (now) =>
      isUninterrupted(now, seen) ? [{ type: "halted", status: "paused", why }] : [],
    );
    await settle(this.dependencies, run);
  }
}

/**
 * A run that waits for a person is checked each time that its wait has doubled. Nothing depends on its workflow until the
 * answer comes, and from then on it is checked as often as any other.
 */
export function isDueForCheck(run: Run, parent: Run | undefined, healthyAt: number, now: number): boolean {
  if (now - run.updated_at <= QUIET_MS) return false;
  // A child that has no slot yet waits for whatever its parent does.
  const waiter = parent && isClockRunning(run) && !isAtWork(run) && !run.stopping ? parent : run;
  return !waitsForPerson(waiter) || now - healthyAt >= Math.min(healthyAt - waiter.updated_at, MAX_UNCHECKED_MS);
}

function waitsForPerson(run: Run): boolean {
  return run.status === "waiting" || (run.waiting_below > 0 && !run.stopping && !isClockRunning(run));
}
