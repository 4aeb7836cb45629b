import { ScheduleNotFoundError } from "@temporalio/client";
import { isActive } from "#engine";
import type { Dependencies } from "../activities/runtime/attempt.js";
import { settle } from "../activities/runtime/settle.js";
import { type Fire, keyOf, LATE_MS, type Schedule } from "../lib/kinds/schedule/model.js";
import { openDue } from "../lib/kinds/schedule/queries/beats.js";
import { schedulesIn } from "../lib/kinds/schedule/queries/table.js";
import { nextFire, temporalSpec } from "../lib/kinds/schedule/queries/timing.js";
import { logFailure } from "./log.js";
import type { Queue } from "./queues.js";

/** Debounced: every run's wake triggers this loop. */
const DEBOUNCE_MS = 100;
const AUDIT_EVERY_MS = 30_000;
/** How long Temporal has to deliver a fire, and a beat's workflow to close it, before the worker does so itself. */
const GRACE_MS = 5000;

/** Keeps one Temporal Schedule for each of the store's, and serves the fires that Temporal could not know of. */
export async function mirrorSchedules(dependencies: Dependencies, queue: Queue, signal: AbortSignal): Promise<void> {
  const { store } = dependencies;
  const mirrored = new Map<string, string>();
  let auditedAt = 0;

  const pass = async (): Promise<void> => {
    const schedules = await schedulesIn(store).all();
    if (Date.now() - auditedAt > AUDIT_EVERY_MS) {
      auditedAt = Date.now();
      for (const key of [...mirrored.keys(), ...(await keysIn(queue))]) mirrored.set(key, "unchecked");
    }
    for (const key of mirrored.keys()) {
      if (schedules.some((schedule) => keyOf(schedule) === key)) continue;
      await queue.client.schedule.getHandle(idOf(queue, key)).delete().catch(ignoreNotFound);
      mirrored.delete(key);
    }
    for (const schedule of schedules) {
      const key = keyOf(schedule);
      const failed = logFailure(`Could not mirror the schedule ${key}`);
      if (mirrored.get(key) !== revisionOf(schedule))
        await mirror(queue, schedule).then(() => mirrored.set(key, revisionOf(schedule)), failed);
      await catchUp(dependencies, schedule).catch(failed);
    }
  };

  await store.changes.each({ topic: "wakes", signal, debounceMs: () => DEBOUNCE_MS }, () =>
    pass().catch(logFailure("Could not mirror the schedules")),
  );
}

async function mirror(queue: Queue, schedule: Schedule): Promise<void> {
  const { paused, catchup } = schedule;
  const key = keyOf(schedule);
  const scheduleId = idOf(queue, key);
  const fire: Fire = { schedule: key };
  const wanted = {
    spec: temporalSpec(schedule),
    action: {
      type: "startWorkflow",
      workflowType: "beat",
      workflowId: key,
      taskQueue: queue.taskQueue,
      args: [fire],
    },
    // After downtime Temporal starts one workflow and skips the rest. The store says which fires that one stands for.
    policies: { overlap: "SKIP", catchupWindow: catchup > 0 ? "366 days" : LATE_MS, pauseOnFailure: false },
    state: { paused: paused !== null, note: revisionOf(schedule) },
  } satisfies Omit<Parameters<Queue["client"]["schedule"]["create"]>[0], "scheduleId">;

  const handle = queue.client.schedule.getHandle(scheduleId);
  const found = await handle.describe().catch(ignoreNotFound);
  if (!found) return void (await queue.client.schedule.create({ scheduleId, ...wanted }));
  const { state, action } = found;
  if (state.note !== wanted.state.note || state.paused !== wanted.state.paused || action.taskQueue !== queue.taskQueue)
    await handle.update(() => wanted);
}

/** Handles a backlog, a fire that Temporal has not delivered, and a halted beat with no workflow to close it. */
async function catchUp(dependencies: Dependencies, schedule: Schedule): Promise<void> {
  const { journal, runs, home } = dependencies.store;
  const { beat, paused, owed, counted_to } = schedule;
  const key = keyOf(schedule);
  const isLate = (since: number): boolean => Date.now() - since > GRACE_MS;
  if (beat) {
    const run = await runs.find(beat);
    if (run && !isActive(run) && isLate(run.updated_at)) await settle(dependencies, run);
    // It was removed between its halt and its note.
    if (!run)
      await journal.transact(async (writer) => {
        const schedules = schedulesIn(writer);
        const now = await schedules.find(key);
        if (now?.beat === beat) await schedules.save({ ...now, beat: null });
      });
  } else if (!paused && (owed.length > 0 || isLate(nextFire(schedule, counted_to))))
    await journal.transact((writer) => openDue(writer, home, key));
}

function revisionOf({ created_at, paused }: Schedule): string {
  const state = paused === null ? "active" : "paused";
  return `A mirror of the ${state} schedule made at ${new Date(created_at).toISOString()}. Change it with \`outlast schedule\`.`;
}

/** Several stores may share one cluster. */
function idOf(queue: Queue, key: string): string {
  return `${queue.name}.${key}`;
}

async function keysIn(queue: Queue): Promise<string[]> {
  const prefix = idOf(queue, "");
  const keys: string[] = [];
  for await (const { scheduleId } of queue.client.schedule.list())
    if (scheduleId.startsWith(prefix)) keys.push(scheduleId.slice(prefix.length));
  return keys;
}

function ignoreNotFound(error: unknown): undefined {
  if (!(error instanceof ScheduleNotFoundError)) throw error;
}
