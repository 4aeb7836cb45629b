import type { RunView } from "#engine";
import type { Finding, Severity, UnreadFile } from "./model.js";

const LEVELS: Record<Severity, string> = { critical: "error", high: "error", medium: "warning", low: "note" };

/**
 * A scan as a SARIF 2.1.0 log, whose keys are the standard's own. Fixed findings are left out, since that is how
 * readers learn to close an alert. A scan that did not complete has no `results` unless it has a finding to show.
 */
export function sarifOf({ status, cause, findings = [], coverage, title }: RunView, version: string): object {
  const rules = Object.entries(LEVELS).map(([severity, level]) => ({
    id: `outlast/${severity}`,
    shortDescription: { text: `A model's finding of ${severity} severity` },
    defaultConfiguration: { level },
  }));
  const notifications = [
    ...(cause ? [{ level: "error", message: { text: literal(cause) } }] : []),
    ...(coverage?.incomplete ?? []).map((file) => notificationOf(file, "error", "Not reviewed")),
    ...(coverage?.skipped ?? []).map((file) => notificationOf(file, "note", "Skipped")),
  ];
  const invocation = {
    executionSuccessful: status === "completed",
    ...(notifications.length > 0 && { toolExecutionNotifications: notifications }),
  };
  const results = findings.filter(({ state }) => state !== "fixed").map(resultOf);
  return {
    $schema: "https://json.schemastore.org/sarif-2.1.0.json",
    version: "2.1.0",
    runs: [
      {
        tool: { driver: { name: "Outlast", version, rules } },
        automationDetails: { description: { text: literal(title) } },
        invocations: [invocation],
        ...((status === "completed" || results.length > 0) && { results }),
        ...(coverage && { properties: { coverage } }),
      },
    ],
  };
}

function notificationOf({ path, reason }: UnreadFile, level: string, title: string): object {
  const locations = [{ physicalLocation: { artifactLocation: locationOf(path) } }];
  return { level, message: { text: literal(`${title}: ${reason}`) }, locations };
}

function locationOf(path: string): object {
  return { uri: path.split("/").map(encodeURIComponent).join("/"), uriBaseId: "%SRCROOT%" };
}

function resultOf({ path, line, severity, message, fingerprint, state }: Finding): object {
  return {
    ruleId: `outlast/${severity}`,
    level: LEVELS[severity],
    message: { text: literal(message) },
    locations: [{ physicalLocation: { artifactLocation: locationOf(path), region: { startLine: line } } }],
    partialFingerprints: { "outlast/v1": fingerprint },
    baselineState: state === "new" ? "new" : "unchanged",
    suppressions: state === "dismissed" ? [{ kind: "external" }] : [],
    properties: { state },
  };
}

/** In a SARIF message, braces are placeholders and `[text](target)` is a link. */
function literal(text: string): string {
  return text.replace(/[{}]/g, "$&$&").replace(/\[([^[\]]*)\](?=\()/g, "\\[$1\\]");
}
