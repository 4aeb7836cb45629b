import { ScheduleNotFoundError } from "@temporalio/client";
import { isActive } from "#engine";
import type { Dependencies } from "../activities/runtime/attempt.js";
import { settle } from "../activities/runtime/settle.js";
import { type Fire, LATE_MS, type Schedule } from "../lib/kinds/schedule/model.js";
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
      for (const name of [...mirrored.keys(), ...(await namesIn(queue))]) mirrored.set(name, "unchecked");
    }
    for (const name of mirrored.keys()) {
      if (schedules.some((schedule) => schedule.name === name)) continue;
      await queue.client.schedule.getHandle(idOf(queue, name)).delete().catch(ignoreNotFound);
      mirrored.delete(name);
    }
    for (const schedule of schedules) {
      const failed = logFailure(`Could not mirror the schedule ${schedule.name}`);
      if (mirrored.get(schedule.name) !== revisionOf(schedule))
        await mirror(queue, schedule).then(() => mirrored.set(schedule.name, revisionOf(schedule)), failed);
      await catchUp(dependencies, schedule).catch(failed);
    }
  };

  await store.changes.each({ topic: "wakes", signal, debounceMs: () => DEBOUNCE_MS }, () =>
    pass().catch(logFailure("Could not mirror the schedules")),
  );
}

async function mirror(queue: Queue, schedule: Schedule): Promise<void> {
  const { name, paused, catchup } = schedule;
  const scheduleId = idOf(queue, name);
  const fire: Fire = { schedule: name };
  const wanted = {
    spec: temporalSpec(schedule),
    action: {
      type: "startWorkflow",
      workflowType: "beat",
      workflowId: name,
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
  const { name, beat, paused, owed, counted_to } = schedule;
  const isLate = (since: number): boolean => Date.now() - since > GRACE_MS;
  if (beat) {
    const run = await runs.find(beat);
    if (run && !isActive(run) && isLate(run.updated_at)) await settle(dependencies, run);
    // It was removed between its halt and its note.
    if (!run)
      await journal.transact(async (writer) => {
        const schedules = schedulesIn(writer);
        const now = await schedules.find(name);
        if (now?.beat === beat) await schedules.save({ ...now, beat: null });
      });
  } else if (!paused && (owed.length > 0 || isLate(nextFire(schedule, counted_to))))
    await journal.transact((writer) => openDue(writer, home, name));
}

function revisionOf({ created_at, paused }: Schedule): string {
  const state = paused === null ? "active" : "paused";
  return `A mirror of the ${state} schedule made at ${new Date(created_at).toISOString()}. Change it with \`outlast schedule\`.`;
}

/** Several stores may share one cluster. */
function idOf(queue: Queue, name: string): string {
  return `${queue.name}.${name}`;
}

async function namesIn(queue: Queue): Promise<string[]> {
  const prefix = idOf(queue, "");
  const names: string[] = [];
  for await (const { scheduleId } of queue.client.schedule.list())
    if (scheduleId.startsWith(prefix)) names.push(scheduleId.slice(prefix.length));
  return names;
}

function ignoreNotFound(error: unknown): undefined {
  if (!(error instanceof ScheduleNotFoundError)) throw error;
}
