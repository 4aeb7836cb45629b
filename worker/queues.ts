import { createHmac } from "node:crypto";
import { type Client, type WorkflowExecutionDescription, WorkflowNotFoundError } from "@temporalio/client";
import { type Run, rootOf } from "#engine";
import { hashOf } from "../lib/store/blobs.js";
import { isFromHere } from "../lib/store/cluster.js";
import type { Store } from "../lib/store/store.js";

/** One of the queues that a worker serves: its machine's, the one that a cluster's workers share, or one tree's own. */
export interface Queue {
  client: Client;
  /** As the store knows it. It never changes. */
  name: string;
  /** As Temporal knows it. See `versionedQueue`. */
  taskQueue: string;
  shared: boolean;
  /** The top-level run, if the queue is one tree's own. */
  tree?: string;
}

/** What the names of a machine's queues for single trees start with. No version of its main queue does. */
export function treeQueuePrefix(machine: string): string {
  return `${machine}.tree.`;
}

/** A hash, so that no tree's name is the start of another's. */
export function treeQueue(machine: string, tree: string): string {
  return treeQueuePrefix(machine) + hashOf(tree).slice(0, 16);
}

/**
 * A history can be replayed only by the code that made it, and read only with the key that signed it. So each pair of
 * them has a task queue of its own, which children and continuations inherit, and no other worker is given that history.
 */
export function versionedQueue(name: string, workflowCode: string, key: Uint8Array): string {
  // The source map holds the folder that the code was built in.
  const code = workflowCode.replace(/^\/\/# sourceMappingURL=.*/gm, "");
  return `${name}-${createHmac("sha256", key).update(code).digest("hex").slice(0, 8)}`;
}

/** A machine's include those on its trees' own queues, which share its clock and end with its worker. */
export async function activeOn(store: Pick<Store, "runs" | "site">, { shared }: Pick<Queue, "shared">): Promise<Run[]> {
  const active = await store.runs.active();
  return active.filter((run) => (run.placement?.shared ? shared : !shared && isFromHere(store, run)));
}

/** The active runs whose workflows belong on this very queue. */
export async function servedOn(store: Store, queue: Queue): Promise<Run[]> {
  return (await activeOn(store, queue)).filter(({ id, own_worker }) => (own_worker && rootOf(id)) === queue.tree);
}

/** Journals `recovered` on those of the runs that a worker which has died was running. */
export async function markRecovered(store: Store, runs: readonly Run[]): Promise<void> {
  for (const { id } of runs.filter((run) => run.status === "running" && (run.briefed || run.children > 0)))
    await store.journal.decide(id, (now) => (now.status === "running" ? [{ type: "recovered" }] : []));
}

export async function workflowOf({ client }: Queue, run: string): Promise<WorkflowExecutionDescription | undefined> {
  try {
    return await client.workflow.getHandle(run).describe();
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}
