import { oneLine, plural } from "../../engine/text.js";
import { type Finding, type FindingData, type ScanView, SEVERITIES, type Severity, type UnreadFile } from "./model.js";

const MAX_ANNOUNCED = 50;
const MAX_FILES_LISTED = 20;
/** A shorter part of a line could be found on almost any. */
const MIN_QUOTE_LENGTH = 6;

export function codeOfLine(line: string): string {
  return oneLine(line, 300);
}

/** Whether `quote` begins with the line or a distinctive part of it. White space does not count. */
export function quotes(quote: string, line: string): boolean {
  const [first = ""] = quote.trim().split("\n");
  const [given, real] = [first.replace(/\s/g, ""), line.replace(/\s/g, "")];
  return given !== "" && given.length >= Math.min(MIN_QUOTE_LENGTH, real.length) && real.includes(given);
}

/** Whether it counts against `--fail-on`. */
export function isOpen({ state }: Finding): boolean {
  return state === "new" || state === "open" || state === "unknown";
}

export function isAtLeast({ severity }: { severity: Severity }, least: Severity): boolean {
  return SEVERITIES.indexOf(severity) <= SEVERITIES.indexOf(least);
}

export function findingData({ fingerprint, path, line, severity, message, code }: FindingData): FindingData {
  return { fingerprint, path, line, severity, message, code };
}

export function bySeverity(a: Omit<FindingData, "fingerprint">, b: Omit<FindingData, "fingerprint">): number {
  const severity = SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity);
  return severity || Number(a.path > b.path) - Number(a.path < b.path) || a.line - b.line;
}

export function findingLine({ path, line, severity, message, fingerprint }: FindingData): string {
  return `${path.replaceAll("\n", "\\n")}:${line} ${severity}: ${message} [${fingerprint}]`;
}

/** A scan's answer. Of the findings, only the new and the fixed are spelled out, so that each is announced once. */
export function scanSummary({ changed, range, remark, coverage, findings }: ScanView): string {
  const { reviewed, skipped, incomplete } = coverage;
  const having = (state: Finding["state"]): Finding[] => findings.filter((each) => each.state === state);
  const [fresh, fixed, open, unknown] = [having("new"), having("fixed"), having("open"), having("unknown")];
  const span =
    range.from && range.from !== range.to ? `${range.from.slice(0, 8)}..${range.to.slice(0, 8)}` : range.to.slice(0, 8);
  const place = `${range.branch} (${span})${skipped.length > 0 ? `, and skipped ${skipped.length}` : ""}`;
  const standing = `still open${unknown.length > 0 ? `, ${unknown.length} unknown` : ""}.`;
  const counts = `${fresh.length} new, ${fixed.length} fixed, ${open.length} ${standing}`;

  let headline = `Nothing new to read on ${place}. ${plural(open.length, "finding")} ${standing}`;
  if (incomplete.length > 0)
    headline = `Incomplete: read ${reviewed.length} of ${plural(reviewed.length + incomplete.length, "file")} of ${place}: ${counts}`;
  else if (changed || reviewed.length > 0) headline = `Read ${plural(reviewed.length, "file")} of ${place}: ${counts}`;
  const unread = [fileSection("Not reviewed", incomplete), fileSection("Skipped", skipped)];
  return [headline, remark, section("New", fresh), section("Fixed", fixed), ...unread].filter(Boolean).join("\n\n");
}

export function section(title: string, findings: readonly Finding[], most = MAX_ANNOUNCED): string {
  return listOf(title, findings.map(findingLine), most, "`outlast findings` lists all that are open.");
}

function fileSection(title: string, files: readonly UnreadFile[]): string {
  const lines = files.map(({ path, reason }) => `${path.replaceAll("\n", "\\n")}: ${reason}`);
  return listOf(title, lines, MAX_FILES_LISTED, "The JSON's `coverage` lists them all.");
}

function listOf(title: string, lines: readonly string[], most: number, whereElse: string): string {
  const more = lines.length > most ? [`… and ${lines.length - most} more. ${whereElse}`] : [];
  return lines.length > 0 ? [`${title}:`, ...lines.slice(0, most), ...more].join("\n  ") : "";
}
