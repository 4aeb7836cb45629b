import type { RunView, StandingFinding } from "../../client/index.js";
import { section } from "../../core/scan/findings.js";
import { oneLine, printable } from "../../core/text.js";

/** A scan's answer announces only what has changed, so the findings that were open already follow it. */
export function scanSheet({ answer, findings = [] }: RunView): string {
  const open = findings.filter(({ state }) => state === "open");
  return printable(`${answer}\n\n${section("Still open", open)}`.trimEnd());
}

/** A section for each branch and question, with the open findings before the dismissed. */
export function findingList(findings: readonly StandingFinding[]): string {
  const titleOf = ({ state, branch, question }: StandingFinding): string =>
    `${state === "open" ? "Open" : "Dismissed"} on ${branch} (${oneLine(question, 60)})`;
  const under = (title: string): StandingFinding[] => findings.filter((finding) => titleOf(finding) === title);
  const titles = [...new Set(findings.map(titleOf))].sort().reverse();
  return printable(titles.map((title) => section(title, under(title), Infinity)).join("\n\n"));
}
