import type { Run } from "#engine";
import { isNews } from "../../lib/kinds/scan/model.js";
import type { ScanSubject } from "../../lib/kinds/scan/subject.js";
import type { Note } from "../../lib/kinds/schedule/model.js";

/** What `--notify-format json` gives. It has the same keys whatever the schedule does. */
export function noteJson(note: Note, { result }: Run<"beat">, subject?: ScanSubject): object {
  const { schedule, run, folder, status, text, cost_usd, created_at } = note;
  return {
    ...{ schedule, run, folder, status, text, cost_usd, created_at },
    repository: subject?.repository ?? null,
    branch: subject?.scope.branch ?? null,
    commit: subject?.commit ?? null,
    findings: result?.findings?.filter(isNews) ?? [],
  };
}
