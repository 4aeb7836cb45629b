import { Cron, CronPattern } from "croner";
import { UsageError, type Variables } from "#engine";
import type { Schedule } from "../model.js";

/** Walking a cron line through years of downtime would hold the store's write lock for minutes. */
const MAX_COUNTED = 1000;
const STANDARD_CRON =
  /^(@(year|annual|month|week|dai|hour)ly|([\d*,/-]+ ){3}([\d*,/-]|[a-z]{3})+ ([\d*,/-]|[a-z]{3})+)$/i;

type Timed = Pick<Schedule, "timing" | "created_at">;

export function checkedZone(typed: string): string {
  try {
    const { timeZone } = new Intl.DateTimeFormat("en", { timeZone: typed }).resolvedOptions();
    // A bare offset has no rules for summer time, and Temporal does not take one.
    if (/^[A-Z]/.test(timeZone)) return timeZone;
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
  throw new UsageError(`--timezone: "${typed}" is not a time zone. Give one such as Europe/Paris or UTC.`);
}

/** The user's zone. A `TZ` that is a rule or a path, and not a name, leaves the system's. */
export function zoneOf({ TZ }: Variables): string {
  try {
    return checkedZone(TZ?.replace(/^:/, "") || Intl.DateTimeFormat().resolvedOptions().timeZone);
  } catch {
    return Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC";
  }
}

export function checkedCron(typed: string, timezone: string): string {
  const cron = typed.trim().replace(/\s+/g, " ");
  const refusal = (why: string): UsageError =>
    new UsageError(
      `--cron: "${cron}" ${why}. Give minute, hour, day, month and weekday, such as "0 3 * * 1-5" for 03:00 on weekdays.`,
    );
  if (!STANDARD_CRON.test(cron)) throw refusal("is not a cron line of five fields");
  let next: Date | null;
  try {
    next = new Cron(cron, { timezone }).nextRun();
  } catch (error) {
    throw refusal(`is not a cron line (${(error as Error).message.replace(/^CronPattern: |\.$/g, "")})`);
  }
  if (!next) throw refusal("never fires");
  return cron;
}

export function nextFire({ timing, created_at }: Timed, after: number): number {
  if ("cron" in timing) return Number(new Cron(timing.cron, { timezone: timing.timezone }).nextRun(new Date(after)));
  const origin = wholeSecond(created_at);
  return origin + (Math.floor((after - origin) / timing.every_ms) + 1) * timing.every_ms;
}

/** How many fires fall after `from` and up to `to`, and the `keep` latest of them, oldest first. */
export function firesIn(schedule: Timed, from: number, to: number, keep: number): { count: number; latest: number[] } {
  const { timing } = schedule;
  const first = nextFire(schedule, from);
  if (first > to) return { count: 0, latest: [] };
  if ("every_ms" in timing) {
    const count = Math.floor((to - first) / timing.every_ms) + 1;
    const length = Math.min(count, keep);
    return { count, latest: Array.from({ length }, (_, index) => first + (count - length + index) * timing.every_ms) };
  }
  const cron = new Cron(timing.cron, { timezone: timing.timezone });
  const fires: number[] = [];
  for (let at = wholeSecond(to) + 1000; at > first && fires.length < MAX_COUNTED; fires.unshift(at))
    at = Math.max(first, Number(cron.previousRuns(1, new Date(at))[0] ?? first));
  return { count: fires.length, latest: fires.slice(Math.max(0, fires.length - keep)) };
}

/** The same fires, as a Temporal Schedule takes them. */
export function temporalSpec({ timing, created_at }: Timed): {
  intervals?: Array<{ every: number; offset: number }>;
  cronExpressions?: string[];
  timezone?: string;
} {
  if ("every_ms" in timing)
    return { intervals: [{ every: timing.every_ms, offset: wholeSecond(created_at) % timing.every_ms }] };
  const { minute, hour, day, month, dayOfWeek, starDOM, starDOW } = new CronPattern(timing.cron);
  const list = (field: number[], first = 0): string => field.flatMap((on, index) => (on ? index + first : [])).join();
  const line = (days: string, weekdays: string): string =>
    `${list(minute)} ${list(hour)} ${days} ${list(month, 1)} ${weekdays}`;
  const [days, weekdays] = [list(day, 1), list(dayOfWeek)];
  // Where a line names both a day and a weekday, cron fires on either, and Temporal only on both.
  const cronExpressions = starDOM || starDOW ? [line(days, weekdays)] : [line(days, "*"), line("*", weekdays)];
  return { cronExpressions, timezone: timing.timezone };
}

/** The date in the schedule's zone, by which its daily cap is counted. */
export function dayOf({ timing }: Pick<Schedule, "timing">, at: number): string {
  return new Date(at).toLocaleDateString("sv", { timeZone: timing.timezone });
}

function wholeSecond(ms: number): number {
  return ms - (ms % 1000);
}
