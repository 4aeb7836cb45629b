import { oneLine, printable, type RunView } from "#engine";
import { categoryOf, groupsOf, remarksOn, snippetOf } from "./delivery.js";
import { codeSpan, markdownText } from "./markdown-text.js";
import type { Category, Finding, Severity, UnreadFile } from "./model.js";

const LEVELS: Record<Severity, string> = { critical: "error", high: "error", medium: "warning", low: "note" };
/** GitHub reads over 9 as critical, from 7 as high, from 4 as medium, and the rest as low. */
const SECURITY_SEVERITIES: Record<Severity, string> = { critical: "9.5", high: "8.0", medium: "5.5", low: "2.0" };
const MAX_PARAGRAPH_LENGTH = 4000;

/**
 * A scan as a SARIF 2.1.0 log, whose keys are the standard's own. Its results are the findings that count against a
 * check: GitHub and reviewdog would show any other, even with `suppressions`, and close an alert that is left out.
 * A scan that did not complete has no `results` unless it has a finding to show.
 */
export function sarifOf(run: RunView, version: string): object {
  const { status, cause, coverage, title, scope, commit } = run;
  const { open, ...others } = groupsOf(run);
  const ruled = open.map((finding) => ({ finding, rule: ruleOf(categoryOf(finding, run), finding.severity) }));
  const rules = [...new Map(ruled.map(({ rule }) => [rule.id, rule])).values()];
  const results = ruled.map(({ finding, rule }) => resultOf(finding, rule.id));
  const notifications = [
    ...(cause ? [{ level: "error", message: { text: literal(cause) } }] : []),
    ...(coverage?.incomplete ?? []).map((file) => notificationOf(file, "error", "Not reviewed")),
    ...(coverage?.skipped ?? []).map((file) => notificationOf(file, "note", "Skipped")),
  ];
  const invocation = {
    executionSuccessful: status === "completed",
    ...(notifications.length > 0 && { toolExecutionNotifications: notifications }),
  };
  const omitted = Object.fromEntries(Object.entries(others).map(([group, { length }]) => [group, length]));
  return {
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    version: "2.1.0",
    runs: [
      {
        tool: { driver: { name: "Outlast", version, rules } },
        // Up to its last slash, the id is the category within which an upload replaces the one before.
        automationDetails: { id: `outlast/${scope?.id ?? ""}`, description: { text: literal(title) } },
        invocations: [invocation],
        ...((status === "completed" || results.length > 0) && { results }),
        ...(coverage && { properties: { commit, coverage, omitted } }),
      },
    ],
  };
}

/** GitHub takes a security severity only from the rule, so each category has a rule for each severity. */
function ruleOf(category: Category | undefined, severity: Severity): { id: string; [key: string]: unknown } {
  const text = `A ${category ? `${category} ` : ""}finding of ${severity} severity`;
  return {
    id: ["outlast", category, severity].filter(Boolean).join("/"),
    shortDescription: { text },
    fullDescription: { text: `${text}, reported by a model that read the code.` },
    help: {
      text: "The message says whether a second model confirmed it. A team keeps its dismissals in .outlast/scan.toml.",
    },
    defaultConfiguration: { level: LEVELS[severity] },
    properties: {
      tags: category ? [category] : [],
      ...(category === "security" && { "security-severity": SECURITY_SEVERITIES[severity] }),
    },
  };
}

function resultOf(finding: Finding, ruleId: string): object {
  const { path, line, severity, message, fingerprint, state, verdict, duplicates = [], fix } = finding;
  const related = duplicates.map((other, index) => ({
    id: index + 1,
    ...locationOf(other.path, { startLine: other.line }),
    message: sarifMessage([other.message]),
  }));
  const code = snippetOf(finding);
  return {
    ruleId,
    level: LEVELS[severity],
    message: sarifMessage([message, ...remarksOn(finding)]),
    locations: [locationOf(path, { startLine: line, ...(code && { snippet: { text: code } }) })],
    ...(related.length > 0 && { relatedLocations: related }),
    partialFingerprints: { "outlast/v1": fingerprint },
    baselineState: state === "new" ? "new" : "unchanged",
    properties: { state, severity, verdict, ...(fix?.proved && { fixBranch: fix.branch }) },
  };
}

function notificationOf({ path, reason }: UnreadFile, level: string, title: string): object {
  return { level, message: { text: literal(`${title}: ${reason}`) }, locations: [locationOf(path)] };
}

function locationOf(path: string, region?: object): object {
  const artifactLocation = { uri: path.split("/").map(encodeURIComponent).join("/"), uriBaseId: "%SRCROOT%" };
  return { physicalLocation: { artifactLocation, ...(region && { region }) } };
}

/** reviewdog posts `markdown` as it is, or else `text` as if that were Markdown. */
function sarifMessage(paragraphs: readonly string[]): object {
  return {
    text: paragraphs.map((text) => literal(oneLine(printable(text), MAX_PARAGRAPH_LENGTH))).join("\n"),
    markdown: paragraphs.map((text) => markdownText(text, MAX_PARAGRAPH_LENGTH, codeWithoutBraces)).join("\n\n"),
  };
}

/** In a SARIF message, braces are placeholders and `[text](target)` is a link. */
function literal(text: string): string {
  return text.replace(/[{}]/g, "$&$&").replace(/\[([^[\]]*)\](?=\()/g, "\\[$1\\]");
}

/** reviewdog would show a doubled brace twice. A character reference is one brace to every reader. */
function codeWithoutBraces(code: string, limit?: number): string {
  return code.replace(/[{}]|[^{}\s](?:[^{}]*[^{}\s])?/g, (part) =>
    part === "{" || part === "}" ? `&#${part.charCodeAt(0)};` : codeSpan(part, limit),
  );
}
