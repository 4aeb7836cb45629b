import { formatCost, plural, type RunView } from "#engine";
import { categoryOf, groupsOf, remarksOn, snippetOf } from "./delivery.js";
import { codeBlock, codeSpan, markdownText } from "./markdown-text.js";
import { type Finding, isAtLeast, SEVERITIES, type Severity, type UnreadFile } from "./model.js";

/** In bytes. With the headings, they keep a summary under the 65,536 characters of a comment on GitHub. */
const ROOM_FOR_FINDINGS = 32_000;
const ROOM_FOR_LIST = 3000;
const MAX_MESSAGE_LENGTH = 1500;
const MAX_LISTED_LENGTH = 200;
const MAX_DUPLICATES = 5;

export interface MarkdownOptions {
  /** Say whether a finding of at least this severity fails the check. */
  failOn?: Severity;
}

/** A scan as GitHub's Markdown, for a job's summary or a comment. The outcome comes first. */
export function markdownOf(run: RunView, { failOn }: MarkdownOptions = {}): string {
  const { open, fixed, dismissed, rejected, there_before } = groupsOf(run);
  const { reviewed = [], skipped = [], incomplete = [] } = run.coverage ?? {};
  const described = open.map((finding) => findingBlock(finding, run));
  return [
    `## Outlast: ${headline(run, open)}`,
    failOn && checkLine(open, failOn),
    run.cause && `**The scan did not finish.** ${markdownText(run.cause, MAX_MESSAGE_LENGTH)}`,
    factsLine(run),
    run.remark && markdownText(run.remark, MAX_MESSAGE_LENGTH),
    ...fitting(described, ROOM_FOR_FINDINGS),
    folded("Not reviewed", incomplete.map(unreadItem), { isOpen: true }),
    folded("Fixed", listed(fixed)),
    folded("There before this change", listed(there_before)),
    folded("Rejected by the verifier", listed(rejected, "verdict_reason")),
    folded("Dismissed", listed(dismissed, "dismissal_reason")),
    folded("Skipped", skipped.map(unreadItem)),
    folded(
      "Reviewed",
      reviewed.map((path) => `- ${codeSpan(path)}`),
    ),
  ]
    .filter(Boolean)
    .join("\n\n");
}

function headline({ status }: RunView, open: readonly Finding[]): string {
  const counts = SEVERITIES.map((level) => [open.filter(({ severity }) => severity === level).length, level] as const)
    .filter(([count]) => count > 0)
    .map(([count, level]) => `${count} ${level}`);
  const found = open.length > 0 && `${plural(open.length, "finding")} (${counts.join(", ")})`;
  if (status === "completed") return found || "no findings";
  return `the review is incomplete${found ? `, with ${found} so far` : ""}`;
}

function checkLine(open: readonly Finding[], least: Severity): string | undefined {
  const { length } = open.filter((finding) => isAtLeast(finding, least));
  if (length > 0) return `**The check fails:** ${plural(length, "finding")} of at least ${least} severity.`;
  return open.length > 0 ? `None is of at least ${least} severity, which would fail the check.` : undefined;
}

function factsLine({ range, coverage, scope, usage }: RunView): string | undefined {
  if (!range || !coverage) return undefined;
  const { reviewed, skipped, incomplete } = coverage;
  const commits = [...new Set([range.from, range.to])].flatMap((commit) => commit?.slice(0, 8) ?? []).join("..");
  const question = [scope?.preset, scope?.prompt].filter(Boolean).join(": ");
  return [
    `Reviewed ${reviewed.length} of ${plural(reviewed.length + incomplete.length, "file")}`,
    scope?.folder ? ` in ${codeSpan(scope.folder)}` : "",
    ` at ${codeSpan(commits)}`,
    skipped.length > 0 ? `, and skipped ${skipped.length}.` : ".",
    question && ` Question: ${codeSpan(question, MAX_LISTED_LENGTH)}.`,
    usage.cost_usd ? ` Cost: ${formatCost(usage.cost_usd)}.` : "",
  ].join("");
}

function findingBlock(finding: Finding, run: RunView): string {
  const { severity, message, fingerprint, duplicates = [] } = finding;
  const code = snippetOf(finding);
  const others = duplicates.slice(0, MAX_DUPLICATES).map(placeOf);
  if (duplicates.length > others.length) others.push(`and ${duplicates.length - others.length} more`);
  return [
    `### ${severity.charAt(0).toUpperCase()}${severity.slice(1)}: ${placeOf(finding)}`,
    markdownText(message, MAX_MESSAGE_LENGTH),
    code && codeBlock(code),
    ...remarksOn(finding).map((remark) => markdownText(remark, MAX_MESSAGE_LENGTH)),
    others.length > 0 && `Also reported at ${others.join(", ")}.`,
    `<sub>${[categoryOf(finding, run), codeSpan(fingerprint)].filter(Boolean).join(" · ")}</sub>`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

function placeOf({ path, line }: Pick<Finding, "path" | "line">): string {
  return codeSpan(`${path}:${line}`);
}

function listed(findings: readonly Finding[], why?: "verdict_reason" | "dismissal_reason"): string[] {
  return findings.map((finding) => {
    const reason = why && finding[why];
    const because = reason ? ` **Reason:** ${markdownText(reason, MAX_LISTED_LENGTH)}` : "";
    return `- ${placeOf(finding)} ${finding.severity}: ${markdownText(finding.message, MAX_LISTED_LENGTH)}${because}`;
  });
}

function unreadItem({ path, reason }: UnreadFile): string {
  return `- ${codeSpan(path)}: ${markdownText(reason, MAX_LISTED_LENGTH)}`;
}

function folded(title: string, items: readonly string[], { isOpen = false } = {}): string | undefined {
  if (items.length === 0) return undefined;
  const list = fitting(items, ROOM_FOR_LIST, "- ").join("\n");
  return `<details${isOpen ? " open" : ""}><summary>${title} (${items.length})</summary>\n\n${list}\n\n</details>`;
}

/** The first blocks, each whole, and how many are left. */
function fitting(blocks: readonly string[], room: number, marker = ""): string[] {
  let used = 0;
  const cut = blocks.findIndex((block) => {
    used += new TextEncoder().encode(block).length + 2;
    return used > room;
  });
  if (cut < 0) return [...blocks];
  return [...blocks.slice(0, cut), `${marker}… and ${blocks.length - cut} more, which the scan's JSON has.`];
}
