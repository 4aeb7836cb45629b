// A schedule's lifecycle, as steps that each take one transaction. Temporal, `tick` and the worker may all find the same
// fire due: whoever comes first opens its beat, and the others find nothing to do.

import type { Cause, Run } from "#engine";
import {
  addressedTo,
  causeText,
  clip,
  formatCost,
  hasEnded,
  isActive,
  LIMITS,
  messageOf,
  oneLine,
  plainCause,
} from "#engine";
import { deleteTree } from "../../../store/space.js";
import type { Writer } from "../../../store/writer.js";
import { saveEnvironment } from "../../../system/handover.js";
import type { Home } from "../../../system/home.js";
import { homeEnvironment } from "../../../system/settings.js";
import {
  type BeatSetup,
  type Definition,
  folderOf,
  isWatch,
  keyOf,
  LATE_MS,
  MAX_FAILURES,
  MAX_NOTE_LENGTH,
  type NoteStatus,
  type Schedule,
  taskTitle,
} from "../model.js";
import { repositoryOf } from "./names.js";
import { notesIn } from "./notes.js";
import { schedulesIn } from "./table.js";
import { dayOf, firesIn } from "./timing.js";

/** A watch has a beat at once, for the baseline that later changes are measured from. */
export async function addSchedule(writer: Writer, home: Home, definition: Definition): Promise<Schedule> {
  const now = Date.now();
  const schedule = await schedulesIn(writer).create({ ...definition, repository: repositoryOf(definition) }, now);
  writer.woke = true;
  return isWatch(schedule.task) ? openBeat(writer, home, schedule, now) : schedule;
}

/** Its beats and notes stay. One that is running is stopped. */
export async function removeSchedule(writer: Writer, schedule: Schedule): Promise<void> {
  await schedulesIn(writer).delete(keyOf(schedule));
  writer.woke = true;
  const run = schedule.beat && (await writer.runs.find(schedule.beat));
  if (run && !hasEnded(run))
    await writer.append(run, { type: "stop_requested", why: plainCause("Its schedule was removed.") });
}

/** Opens a beat if a fire is due, and gives the beat that is then open. `workflow` is one that already waits to be it. */
export async function openDue(writer: Writer, home: Home, key: string, workflow?: string): Promise<string | null> {
  const now = Date.now();
  const schedule = await schedulesIn(writer).find(key);
  if (!schedule || schedule.beat || schedule.paused) return schedule?.beat ?? null;

  const { count, latest } = firesIn(schedule, schedule.counted_to, now, Math.max(1, schedule.catchup));
  const due = schedule.catchup > 0 ? latest : latest.filter((fire) => now - fire <= LATE_MS);
  const [fire, ...owed] = budgetLeft(schedule, now) > 0 ? [...schedule.owed, ...due] : [];
  const skipped = schedule.skipped + schedule.owed.length + count - owed.length - Number(fire !== undefined);
  const counted = { ...schedule, owed, skipped, counted_to: Math.max(now, schedule.counted_to) };
  if (fire === undefined) return (await schedulesIn(writer).save(counted)).beat;
  return (await openBeat(writer, home, counted, fire, { id: workflow, hasWorkflow: Boolean(workflow) })).beat;
}

export async function openBeat(
  writer: Writer,
  home: Home,
  schedule: Schedule,
  fired_at: number,
  named: { id?: string; hasWorkflow?: boolean } = {},
): Promise<Schedule> {
  const { name, key, task, spec } = schedule;
  // As Temporal names the workflows that it starts, but with milliseconds, so that the names never collide.
  const id = named.id ?? `${keyOf(schedule)}-${new Date(fired_at).toISOString()}`;
  const cap = Math.min(spec.limits.max_cost_usd ?? Infinity, budgetLeft(schedule, Date.now()));
  const limits = { ...spec.limits, max_cost_usd: Number.isFinite(cap) ? cap : null };
  const setup: BeatSetup = { task, schedule: name, key, fired_at };
  const title = `[${name}] ${taskTitle(task)}`;
  const { run } = await writer.create(id, { type: "started", kind: "beat", title, spec: { ...spec, limits }, setup });
  if (named.hasWorkflow) await writer.db.deleteFrom("wakes").where("run", "=", id).execute();
  try {
    saveEnvironment(home, id, homeEnvironment(home, schedule.variables));
  } catch (error) {
    await writer.append(run, { type: "halted", status: "failed", why: plainCause(messageOf(error)) });
  }
  return schedulesIn(writer).save({ ...schedule, beat: id });
}

/** However a beat halted, this ends all under it, leaves its one note and frees its schedule. */
export async function closeBeat(writer: Writer, id: string, setup: BeatSetup): Promise<Run> {
  const { schedule: name, key = name, fired_at } = setup;
  const halted = await writer.runs.get(id);
  if (isActive(halted)) return halted;
  // Nobody is there to resume a beat, and a paused one would hold up every later fire.
  if (!hasEnded(halted)) await writer.append(halted, { type: "halted", status: "failed", why: whyOf(halted) });
  await writer.stopBelow(id, plainCause("Its beat ended."));
  const run = await writer.runs.get(id, "beat");
  const schedule = await schedulesIn(writer).find(key);
  if (schedule?.beat !== id) return run;

  const now = Date.now();
  const status = statusOf(run);
  const said = textOf(run);
  const failures = { failed: schedule.failures + 1, stopped: schedule.failures, news: 0, quiet: 0 }[status];
  const givesUp = status === "failed" && failures >= MAX_FAILURES && !schedule.paused;
  const overlapped = schedule.paused ? 0 : firesIn(schedule, schedule.counted_to, now, 0).count;
  const next = await schedulesIn(writer).save({
    ...schedule,
    beat: null,
    last: { run: id, fired_at, status, summary: oneLine(said, 200) },
    beats: schedule.beats + 1,
    skipped: schedule.skipped + overlapped,
    counted_to: Math.max(now, schedule.counted_to),
    failures,
    answered: [...new Set([...(schedule.answered ?? []), ...(run.answered ?? [])])],
    paused: givesUp ? `${failures} beats in a row failed. ${oneLine(said, 500)}` : schedule.paused,
    spend: spendAfter(schedule, run, now),
  });
  await schedulesIn(writer).settleFound(key, run.status === "completed");

  const remarks = [
    givesUp && `${failures} beats in a row failed, so the schedule is paused: \`outlast schedule resume ${name}\`.`,
    budgetLeft(next, now) <= 0 && dailyCapReached(next),
  ].filter(Boolean);
  const text = [clip(said, MAX_NOTE_LENGTH), ...remarks].join("\n\n");
  const note = { schedule: name, run: id, folder: folderOf(schedule), cost_usd: run.total.cost_usd };
  const told = status === "quiet" && remarks.length > 0 ? "news" : status;
  await notesIn(writer).add({ ...note, status: told, text }, told === "quiet" && run.total_steps === 0);
  for (const stale of await notesIn(writer).stale(name, note.folder)) await deleteTree(writer.db, stale);
  writer.woke ||= givesUp || next.owed.length > 0;
  return run;
}

export function spentOn(schedule: Schedule, at: number): number {
  return schedule.spend.day === dayOf(schedule, at) ? schedule.spend.day_usd : 0;
}

export function budgetLeft(schedule: Schedule, now: number): number {
  return Number(((schedule.max_daily_cost_usd ?? Infinity) - spentOn(schedule, now)).toFixed(10));
}

export function dailyCapReached({ name, max_daily_cost_usd: cap }: Schedule): string {
  return `${name} has reached its --max-daily-cost of ${formatCost(Number(cap))}, so it has no more beats today.`;
}

/** A beat whose provider reported no usage is taken to have spent all that it was allowed. */
export function spendAfter(schedule: Schedule, { total, spec }: Run, now: number): Schedule["spend"] {
  const { total_usd } = schedule.spend;
  return {
    day: dayOf(schedule, now),
    day_usd: spentOn(schedule, now) + (total.cost_usd ?? spec.limits.max_cost_usd ?? 0),
    total_usd: total_usd === null || total.cost_usd === null ? null : total_usd + total.cost_usd,
  };
}

/** An unfinished scan has both news and a cause. */
function textOf(run: Run<"beat">): string {
  const why = whyOf(run);
  const cause = causeText(why) + (why?.code === "limit" ? ` The schedule's ${LIMITS[why.limit].flag} sets it.` : "");
  if (!run.result?.coverage) return run.answer ?? cause;
  return [run.answer, cause, run.result.goes_on && "The next beat goes on from here."].filter(Boolean).join("\n\n");
}

function statusOf({ status, result }: Run<"beat">): NoteStatus {
  if (status === "completed") return result?.quiet ? "quiet" : "news";
  if (result?.goes_on) return "news";
  return status === "stopped" ? "stopped" : "failed";
}

/** Without the advice to resume, which a beat cannot take. */
function whyOf({ why }: Run): Cause | undefined {
  return why ? addressedTo(undefined, why) : undefined;
}
