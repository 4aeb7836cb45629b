import { OutlastError } from "#engine";
import { leaseNameOf } from "../lib/store/cluster.js";
import { RENEW_EVERY_MS } from "../lib/store/requests.js";
import type { Store } from "../lib/store/store.js";
import { logFailure } from "./log.js";
import type { Queue } from "./queues.js";
import { sleepUnlessAborted } from "./sleep.js";

/** A worker's lease on one queue, by which other machines know that it is up. */
export class WorkerLease {
  private readonly leaseName: string;
  private readonly holder: string;
  private readonly taskQueue: string;

  constructor(
    private readonly store: Store,
    { client, name, taskQueue }: Queue,
  ) {
    this.leaseName = leaseNameOf(name);
    this.taskQueue = taskQueue;
    this.holder = `${Date.now()} ${crypto.randomUUID()}@${taskQueue} ${client.options.namespace}`;
  }

  renew(): Promise<void> {
    return this.store.requests.renew(this.leaseName, this.holder);
  }

  async keepRenewing(signal: AbortSignal): Promise<void> {
    while (await sleepUnlessAborted(RENEW_EVERY_MS, signal))
      await this.renew().catch(logFailure("Could not renew the worker's lease"));
    await this.store.requests.release(this.holder);
  }

  /** Elects one of the task queue's workers, for work that only one should do. */
  async isOldest(): Promise<boolean> {
    const holders = await this.store.requests.holders(this.leaseName);
    return holders.filter((holder) => taskQueueIn(holder) === this.taskQueue).sort()[0] === this.holder;
  }

  /** The task queues that workers of other builds are polling. */
  async otherQueues(): Promise<string[]> {
    const holders = await this.store.requests.holders(this.leaseName);
    return holders.flatMap((holder) => taskQueueIn(holder) ?? []).filter((queue) => queue !== this.taskQueue);
  }
}

function taskQueueIn(holder: string): string | undefined {
  return /^\S+ [^@ ]+@(\S+)/.exec(holder)?.[1];
}

/** Workers in two namespaces would each start a workflow for the same run. Each lease names its namespace. */
export async function requireOneNamespace({ requests }: Store, queue: string, namespace = "default"): Promise<void> {
  const theirs = (await requests.holders(leaseNameOf(queue))).map((holder) => holder.split(" ").slice(2).join(" "));
  const other = theirs.find((name) => name && name !== namespace);
  if (other)
    throw new OutlastError(
      `This store's other workers use Temporal's namespace ${other}, and not ${namespace}. Set TEMPORAL_NAMESPACE to theirs.`,
    );
}
