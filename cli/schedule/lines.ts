import { formatCost, printable } from "#engine";
import type { Note, ScheduleView } from "../../lib/client/index.js";
import { repositoryAt } from "../../lib/kinds/schedule/client/schedules.js";
import { columns, costOr, indent, label, type Paint, span, type Tone } from "../render/text.js";

const TONES: Record<Note["status"], Tone> = { news: "green", quiet: "dim", failed: "red", stopped: "yellow" };

export function scheduleTable(schedules: readonly ScheduleView[], now: number): string {
  const rows = schedules.map((schedule) => {
    const { name, status, next_fire_at: next, last, skipped, spend, title } = schedule;
    return [
      name,
      timingText(schedule),
      status === "active" && next ? (Date.parse(next) > now ? `in ${span(Date.parse(next) - now)}` : "due") : status,
      last ? `${span(now - Date.parse(last.fired_at))} ago` : "-",
      last?.status ?? "-",
      String(skipped),
      formatCost(spend.today_usd),
      costOr("?", spend.total_usd),
      label(schedule.repository, Infinity),
      label(title, 50),
    ];
  });
  const header = ["NAME", "WHEN", "NEXT", "LAST", "RESULT", "SKIPPED", "TODAY", "TOTAL", "REPOSITORY", "TASK"];
  const causes = schedules.flatMap((each) => (each.cause ? `${fullName(each)}: ${printable(each.cause)}` : []));
  return [columns([header, ...rows]), causes.join("\n")].join("\n\n").trimEnd();
}

/** With its repository, unless that is the one that the command was typed in. */
export function fullName({ name, repository }: ScheduleView): string {
  return repository === repositoryAt(process.cwd()) ? name : `${name} of ${label(repository, Infinity)}`;
}

export function scheduleLine(schedule: ScheduleView): string {
  const { next_fire_at: next, timezone } = schedule;
  const name = fullName(schedule);
  if (!next) return `${name} is paused.`;
  return `${name} runs ${timingText(schedule)}, next at ${clock(next, timezone)} (${timezone}).`;
}

/** Oldest first, so that the newest is by the prompt. A quiet note is shown only if it is its schedule's latest. */
export function noteList(newestFirst: readonly Note[], paint: Paint): string {
  const isLatest = (note: Note): boolean =>
    newestFirst.find(({ schedule, folder }) => schedule === note.schedule && folder === note.folder) === note;
  const here = repositoryAt(process.cwd());
  const shown = newestFirst.filter((note) => note.status !== "quiet" || isLatest(note)).reverse();
  const blocks = shown.map(({ schedule, folder, status, created_at, cost_usd, text }) => {
    const elsewhere = repositoryAt(folder) !== here && label(folder, Infinity);
    const facts = [clock(created_at), cost_usd && formatCost(cost_usd), elsewhere].filter(Boolean).join(" · ");
    const heading = `${paint("bold", schedule)} ${paint(TONES[status], status)} ${paint("dim", `· ${facts}`)}`;
    return `${heading}\n${indent(printable(text).trimEnd())}`;
  });
  return blocks.join("\n\n");
}

export function timingText({ cron, every_seconds }: ScheduleView): string {
  return cron ? `on "${cron}"` : `every ${exactly(Number(every_seconds))}`;
}

function exactly(seconds: number): string {
  const parts = { d: seconds / 86_400, h: (seconds / 3600) % 24, m: (seconds / 60) % 60, s: seconds % 60 };
  return Object.entries(parts)
    .map(([unit, count]) => (count >= 1 ? `${Math.floor(count)}${unit}` : ""))
    .join("");
}

function clock(iso: string, timeZone?: string): string {
  return new Date(iso).toLocaleString("sv", { timeZone }).replace(/:00$/, "");
}
