import { formatCost, oneLine, plural, printable } from "#engine";
import { type Backtest, type Bug, type History, NEAR_LINES, type Score } from "../../lib/kinds/scan/backtest.js";
import { findingLine } from "../../lib/kinds/scan/model.js";

const OUTCOMES = { hit: "hit", rejected: "hit, but rejected", missed: "missed", not_scanned: "not scanned" };
const CAVEAT = `A finding counts if it is within ${NEAR_LINES} lines of one that a fix changed, whatever it says. Real problems that none of
these fixes touched do not count, so read that share as a lower bound on precision, and judge the rest yourself.`;

export function historySheet({ bugs, untraced }: History): string {
  const scans = new Set(bugs.map(({ introduced }) => introduced)).size;
  return sheet([
    list(`${plural(bugs.length, "bug")}, for which ${plural(scans, "commit")} would be scanned`, bugs.map(bugLine)),
    untracedList(untraced),
  ]);
}

export function backtestSheet({ announced, with_rejected, bugs, to_judge, untraced, cost_usd }: Backtest): string {
  const findings = (isRejected: boolean): string[] =>
    to_judge
      .filter(({ verdict }) => (verdict === "rejected") === isRejected)
      .map((finding) => `${finding.commit.slice(0, 8)} ${findingLine(finding)}`);
  return sheet([
    [
      `Announced findings: ${scoreLine(announced)}`,
      `With the rejected:  ${scoreLine(with_rejected)}`,
      `Cost: ${cost_usd === null ? "unknown" : formatCost(cost_usd)}`,
    ].join("\n"),
    CAVEAT,
    list(
      "Bugs",
      bugs.map((bug) => `${bugLine(bug)}: ${OUTCOMES[bug.outcome]}`),
    ),
    list("Announced, for you to judge", findings(false)),
    list("Rejected, for you to judge", findings(true)),
    untracedList(untraced),
  ]);
}

function scoreLine({ bugs, bugs_hit, findings, findings_at_fixed_lines }: Score): string {
  const share = (part: number, whole: number, noun: string): string =>
    `${part} of ${plural(whole, noun)}${whole > 0 ? ` (${Math.round((100 * part) / whole)}%)` : ""}`;
  return `${share(bugs_hit, bugs, "bug")} hit; ${share(findings_at_fixed_lines, findings, "finding")} at lines that were later fixed`;
}

function bugLine({ introduced, fix, subject }: Bug): string {
  return `${introduced.slice(0, 8)}, fixed in ${fix.slice(0, 8)} (${oneLine(subject, 60)})`;
}

function untracedList(untraced: History["untraced"]): string {
  const lines = untraced.map(({ fix, subject, reason }) => `${fix.slice(0, 8)} (${oneLine(subject, 60)}): ${reason}`);
  return list("Fixes that were left out", lines);
}

function list(title: string, lines: readonly string[]): string {
  return lines.length > 0 ? [`${title}:`, ...lines].join("\n  ") : "";
}

function sheet(parts: readonly string[]): string {
  return printable(parts.filter(Boolean).join("\n\n"));
}
