import { groupBy, oneLine, plural, printable } from "#engine";
import type { RunView, StandingFinding } from "../../lib/client/index.js";
import { stands } from "../../lib/kinds/scan/model.js";
import { section } from "../../lib/kinds/scan/summary.js";

const GROUPS = ["Open", "Unknown", "Dismissed", "Rejected"];

/** A scan's answer announces only what has changed, so the findings that were open already follow it. */
export function scanSheet({ answer, findings = [] }: RunView): string {
  const open = findings.filter((each) => each.state === "open" && stands(each));
  const unknown = findings.filter((each) => each.state === "unknown" && stands(each));
  const sections = [section("Still open", open), section("Unknown (the line changed, and nobody judged it)", unknown)];
  return printable([answer, ...sections].filter(Boolean).join("\n\n"));
}

function groupOf({ state, verdict }: StandingFinding): string {
  if (state === "dismissed") return "Dismissed";
  if (verdict === "rejected") return "Rejected";
  return state === "unknown" ? "Unknown" : "Open";
}

/** A section for each branch and question, with the open findings first. */
export function findingList(
  findings: readonly StandingFinding[],
  { rejected, namesRepository }: { rejected: boolean; namesRepository: boolean },
): string {
  const shown = findings.filter((finding) => rejected || groupOf(finding) !== "Rejected");
  const titleOf = (finding: StandingFinding): string =>
    `${groupOf(finding)} on ${finding.branch}${namesRepository ? ` of ${finding.repository}` : ""} (${oneLine(finding.question, 60)})`;
  const ordered = shown.toSorted((a, b) => GROUPS.indexOf(groupOf(a)) - GROUPS.indexOf(groupOf(b)));
  const sections = [...groupBy(ordered, titleOf)].map(([title, group]) => section(title, group, Infinity));
  const hidden = findings.length - shown.length;
  return printable(
    [
      ...(sections.length > 0 ? sections : ["No finding is open. `outlast scan` looks for some."]),
      ...(hidden > 0 ? [`Verifiers rejected ${plural(hidden, "finding")}, which --rejected shows.`] : []),
    ].join("\n\n"),
  );
}
