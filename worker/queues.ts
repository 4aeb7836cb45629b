import { createHmac } from "node:crypto";
import { type Client, type WorkflowExecutionDescription, WorkflowNotFoundError } from "@temporalio/client";
import type { Run } from "#engine";
import { isFromHere } from "../lib/store/cluster.js";
import type { Store } from "../lib/store/store.js";

/** One of the queues that a worker serves: its machine's, or the one that all of a cluster's workers share. */
export interface Queue {
  client: Client;
  /** As the store knows it. It never changes. */
  name: string;
  /** As Temporal knows it. See `versionedQueue`. */
  taskQueue: string;
  shared: boolean;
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

export async function activeOn(store: Pick<Store, "runs" | "site">, { shared }: Pick<Queue, "shared">): Promise<Run[]> {
  const active = await store.runs.active();
  return active.filter((run) => (run.placement?.shared ? shared : !shared && isFromHere(store, run)));
}

export async function workflowOf({ client }: Queue, run: string): Promise<WorkflowExecutionDescription | undefined> {
  try {
    return await client.workflow.getHandle(run).describe();
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}
