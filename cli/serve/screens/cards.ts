import { formatCost, printable } from "#engine";
import { findingKey } from "../../../lib/client/inbox.js";
import type { Outlast, ScheduleView } from "../../../lib/client/index.js";
import type { StandingFinding } from "../../../lib/kinds/scan/client/findings.js";
import { costOr, label } from "../../render/text.js";
import { timingText } from "../../schedule/lines.js";
import type { FindingCard, ScheduleCard, SchedulesScreen } from "./schemas.js";

const MAX_NOTES = 30;
const MAX_NOTE_LENGTH = 4000;

export function findingCard(finding: Omit<StandingFinding, "question">): FindingCard {
  const { fingerprint, repository, branch, path, line, severity, state, verdict, fix } = finding;
  const optional = (text: string | undefined): string | null => (text ? printable(text) : null);
  return {
    ...{ key: findingKey(finding), fingerprint, repository, branch, path, severity, verdict },
    place: label(`${path}:${line}`, Infinity),
    message: printable(finding.message),
    code: printable(finding.code),
    verdict_reason: optional(finding.verdict_reason),
    state: state === "dismissed" || state === "fixed" ? state : verdict === "rejected" ? "rejected" : "open",
    dismissal_reason: optional(finding.dismissal_reason),
    fix: fix
      ? { run: fix.run, proved: fix.proved, cause: optional(fix.cause), merged_into: optional(fix.merged_into) }
      : null,
    fixing: finding.fixing ?? null,
  };
}

export function scheduleCard(schedule: ScheduleView): ScheduleCard {
  const { name, repository, status, cause, next_fire_at, running, last, spend } = schedule;
  return {
    ...{ name, repository, status, next_fire_at, running },
    title: label(schedule.title, 200),
    timing: timingText(schedule) + (schedule.cron ? `, ${schedule.timezone}` : ""),
    cause: cause && printable(cause),
    last: last && { ...last, summary: label(last.summary, 80) },
    spend: `${formatCost(spend.today_usd)} today, ${costOr("unknown", spend.total_usd)} in all`,
  };
}

export async function schedulesScreen({ schedules, notes }: Outlast): Promise<SchedulesScreen> {
  const latest = await notes.list({ quiet: false, limit: MAX_NOTES });
  return {
    schedules: (await schedules.list()).map(scheduleCard),
    notes: latest.map(({ id, schedule, run, status, text, created_at }) => ({
      ...{ id, schedule, run, status, created_at },
      text: printable(text).slice(0, MAX_NOTE_LENGTH),
    })),
  };
}
