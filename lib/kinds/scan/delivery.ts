// What SARIF and Markdown both say of a scan's findings.
import type { RunView } from "#engine";
import { bySeverity, type Category, type Finding, isOpen, type Preset, SECRET_CODE } from "./model.js";

const CATEGORY_OF: Record<Preset, Category> = { review: "correctness", security: "security", todos: "maintainability" };

export type Group = "open" | "fixed" | "dismissed" | "rejected" | "there_before";

/** Each finding is in one group, the most severe first. Only the `open` ones count against a check. */
export function groupsOf({ findings = [] }: RunView): Record<Group, Finding[]> {
  const groups: Record<Group, Finding[]> = { open: [], fixed: [], dismissed: [], rejected: [], there_before: [] };
  // Version 0.1.0 stored no verdict.
  for (const finding of [...findings].sort(bySeverity))
    groups[groupOf(finding)].push({ ...finding, verdict: finding.verdict ?? "unverified" });
  return groups;
}

function groupOf(finding: Finding): Group {
  if (isOpen(finding)) return "open";
  if (finding.state === "fixed" || finding.state === "dismissed") return finding.state;
  return finding.verdict === "rejected" ? "rejected" : "there_before";
}

/** Undefined where the reviewer gave none, and the scan has a prompt but no preset. */
export function categoryOf({ category, code }: Finding, { scope }: RunView): Category | undefined {
  if (code === SECRET_CODE) return "security";
  return category ?? (scope?.preset ? CATEGORY_OF[scope.preset] : undefined);
}

export function snippetOf({ code, state }: Finding): string | undefined {
  // An unknown finding's code is no longer on its line.
  return code && code !== SECRET_CODE && state !== "unknown" ? code : undefined;
}

/** Sentences on how far a finding can be trusted, and on its fix. They hold a model's words, and are plain text. */
export function remarksOn({ verdict, verdict_reason, state, code, fix }: Finding): string[] {
  const label = { confirmed: "Confirmed", rejected: "Rejected", unsure: "Unsure", unverified: "Unverified" }[verdict];
  // No model judges a secret file.
  const isJudged = code !== SECRET_CODE;
  return [
    isJudged && (verdict_reason ? `${label}: ${verdict_reason}` : `${label}.`),
    state === "unknown" && "Its line has changed since, and no reviewer has judged it again.",
    fix?.proved && `A proved fix is on the branch \`${fix.branch}\`.`,
    fix && !fix.proved && (fix.cause ? `No fix was proved: ${fix.cause}` : "No fix was proved."),
  ].filter((remark) => typeof remark === "string");
}
