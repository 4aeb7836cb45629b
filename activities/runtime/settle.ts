import { Context } from "@temporalio/activity";
import type { NextStep, Run, RunActivities, RunEvent } from "#engine";
import { hasEnded, isActive, OPEN, OUTCOME_UNKNOWN, plainCause, rootOf } from "#engine";
import type { Store } from "../../lib/store/store.js";
import { readEnvironment, removeEnvironment } from "../../lib/system/handover.js";
import { endCommands, stopCommands } from "../sandbox/commands.js";
import { authorize, type Dependencies, workerOf } from "./attempt.js";
import { packCheckpoints, recordBackground, takeCheckpoint } from "./checkpoint.js";
import { notify } from "./notify.js";
import { reports } from "./reports.js";

export function runActivities(dependencies: Dependencies): RunActivities {
  const { store } = dependencies;
  return {
    async settle(input) {
      const [run] = await authorize(store, input);
      return settle(dependencies, run);
    },
    async cancelled(input) {
      const [run] = await authorize(store, input);
      if (!dependencies.obeysTemporal) return;
      // Once for each execution: this may be done again after the user has resumed the run.
      const key = String(Context.current().info.workflowExecution?.runId);
      await store.journal.decide(run.id, (now) =>
        isActive(now)
          ? [{ type: "stop_requested", key, why: plainCause("Its workflow was cancelled in Temporal.") }]
          : [],
      );
    },
  };
}

/** Stops, cleans up and notifies, as the run's status requires. Every step is idempotent. */
export async function settle(dependencies: Dependencies, current: Run): Promise<NextStep> {
  const { store, transcripts } = dependencies;
  if (current.stopping || hasEnded(current)) await endWork(dependencies, current);
  const { cleanUp, announce = notify } = workerOf(dependencies, current);
  await cleanUp?.(store, current);
  const run = current.stopping ? await finishStop(dependencies, current) : current;
  if (run.status === "running") return { next: "continue" };

  await announce(store, run);
  if (isActive(run)) return { next: "wait" };
  transcripts.forget(run.id);
  if ((run.spec.host || run.spec.backends) && hasEnded(run)) await store.requests.clear(run.id);
  await withdrawIfLast(store, run);
  if (hasEnded(run)) reports.emit("ended", run);
  return { next: "halted" };
}

/** Ends the run's commands, and records what they and its open calls wrote while their files still say when they ended. */
async function endWork({ store, transcripts }: Dependencies, run: Run): Promise<void> {
  const env = readEnvironment(store.home, run.id)?.shell ?? process.env;
  await stopCommands(store.home, run.id);
  if (run.stopping) {
    const open = [...(run.launch ? [run.launch.key] : []), ...(await transcripts.of(run.id)).openCalls.keys()];
    for (const call of open) await takeCheckpoint({ store, run, call, env });
  }
  await recordBackground({ store, run, env });
  await endCommands(store.home, run.id);
  await packCheckpoints({ store, run, env });
}

/** Gives each open call a result, so that the transcript is valid when the run is continued. */
async function finishStop(dependencies: Dependencies, current: Run): Promise<Run> {
  const { store, transcripts } = dependencies;
  const { id } = current;
  const results: RunEvent[] = [];
  const { launch } = current;
  if (launch) results.push({ type: "launch_ended", key: launch.key });
  for (const [call, { name }] of (await transcripts.of(id)).openCalls) {
    const began = launch ?? (await store.journal.find(id, "call_started", call));
    const text = `ERROR: The run was stopped. ${began ? OUTCOME_UNKNOWN : "This call did not run."}`;
    results.push({ type: "result", call, tool: name, text, error: true });
  }
  const result = await workerOf(dependencies, current).resultWhenStopped?.(store, current);
  const { run } = await store.journal.decide(id, ({ stopping }) =>
    stopping ? [...results, { type: "halted", status: "stopped", why: stopping, result }] : [],
  );
  return run;
}

/** Under the tree's lock, as `resume` hands its environment over, so that neither undoes the other. */
async function withdrawIfLast(store: Store, run: Run): Promise<void> {
  const root = rootOf(run.id);
  // A root that ends later is settled then.
  if (root !== run.id && !hasEnded(await store.runs.get(root))) return;
  await store.journal.inTree({ run: root }, async ({ runs }) => {
    if (hasEnded(await runs.get(root)) && !(await runs.hasBelow(root, OPEN))) removeEnvironment(store.home, root);
  });
}
