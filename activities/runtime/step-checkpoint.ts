// An edit's checkpoint reads one file, and a read takes none. A fork also needs what others have saved by then.

import { setTimeout as sleep } from "node:timers/promises";
import { type Journaled, rootOf, type Snapshot } from "#engine";
import { STEP } from "../../lib/system/checkpoints/history.js";
import { CheckpointRepo } from "../../lib/system/checkpoints/repo.js";
import type { Attempt } from "./attempt.js";
import { snapshotOf } from "./checkpoint.js";

/** Lets the request to the model leave first, since a scan shares the worker's thread. */
const HEAD_START_MS = 50;
/** After longer, as when the worker was down, the files no longer say how the step left them. */
const MAX_LATE_MS = 5000;

/** Takes the checkpoint of the last step while the model thinks. The function that this gives waits for it. */
export function checkpointStepSoon(attempt: Attempt, reply: Journaled<"reply"> | undefined): () => Promise<void> {
  const hurry = new AbortController();
  const take = (): Promise<void> => checkpointStep(attempt, reply);
  const taken = sleep(HEAD_START_MS, undefined, { signal: hurry.signal }).then(take, take);
  // A step that has failed meanwhile does not wait for it.
  taken.catch(() => undefined);
  return () => {
    hurry.abort();
    return taken;
  };
}

/** Scans the roots that the run has checkpoints of, and journals those that differ, for the step that `reply` began. */
export async function checkpointStep(attempt: Attempt, reply: Journaled<"reply"> | undefined): Promise<void> {
  const { store, run, commandEnv: env } = attempt;
  const known = run.spec.roots.flatMap((root) => {
    const repo = new CheckpointRepo(store.home, root, env);
    const latest = repo.latest(rootOf(run.id));
    return latest && !latest.partial ? { repo, latest } : [];
  });
  if (known.length === 0 || reply?.run !== run.id) return;

  let end: Journaled<"reply" | "result"> = reply;
  for await (const event of store.journal.read(run.id, reply.seq)) if (event.type === "result") end = event;
  if (end.at < run.resumed_at || Date.now() - end.at > MAX_LATE_MS) return;
  const baseline = end.type === "result" && (await store.journal.find(run.id, "baseline", end.call));
  // A command's checkpoint is of the whole root.
  if (baseline && baseline.only === undefined) return;

  const snapshots: Snapshot[] = [];
  for (const { repo, latest } of known)
    for (const now of await snapshotOf({ store, run, env }, repo.root, {}))
      if (now.tree !== latest.tree || (await repo.compare(latest, now)).files.length > 0) snapshots.push(now);
  if (snapshots.length > 0) await store.journal.append(run.id, { type: "baseline", call: STEP + end.seq, snapshots });
}
