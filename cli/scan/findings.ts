import { groupBy, oneLine, printable } from "#engine";
import type { RunView, StandingFinding } from "../../lib/client/index.js";
import { section } from "../../lib/kinds/scan/model.js";

/** A scan's answer announces only what has changed, so the findings that were open already follow it. */
export function scanSheet({ answer, findings = [] }: RunView): string {
  const open = findings.filter(({ state }) => state === "open");
  const unknown = findings.filter(({ state }) => state === "unknown");
  const sections = [section("Still open", open), section("Unknown (the line changed, and nobody judged it)", unknown)];
  return printable([answer, ...sections].filter(Boolean).join("\n\n"));
}

/** A section for each branch and question, with the dismissed findings last. */
export function findingList(findings: readonly StandingFinding[]): string {
  const titleOf = ({ state, branch, question }: StandingFinding): string =>
    `${state.charAt(0).toUpperCase()}${state.slice(1)} on ${branch} (${oneLine(question, 60)})`;
  const groups = [...groupBy(findings, titleOf)].sort(([a], [b]) => (a < b ? 1 : -1));
  return printable(groups.map(([title, group]) => section(title, group, Infinity)).join("\n\n"));
}
