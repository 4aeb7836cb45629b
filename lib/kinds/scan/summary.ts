// A scan's findings and coverage as plain text.
import { oneLine, plural } from "#engine";
import { type Finding, findingLine, isNews, type ScanView, stands, type UnreadFile } from "./model.js";

const MAX_ANNOUNCED = 50;
const MAX_FILES_LISTED = 20;
const MAX_REASON_SHOWN = 400;

/** A scan's answer. Of the findings, only the new and the fixed are spelled out, so that each is announced once. */
export function scanSummary({ changed, range, remark, coverage, findings }: ScanView): string {
  const { reviewed, skipped, incomplete } = coverage;
  const having = (state: Finding["state"]): Finding[] =>
    findings.filter((each) => each.state === state && stands(each));
  const [open, unknown] = [having("open"), having("unknown")];
  const fresh = having("new").filter(({ introduced }) => introduced !== false);
  const older = having("new").filter(({ introduced }) => introduced === false);
  const fixed = findings.filter((each) => each.state === "fixed" && isNews(each));
  const rejected = findings.filter(
    ({ state, verdict }) => verdict === "rejected" && state !== "fixed" && state !== "dismissed",
  );
  const dismissed = findings.filter(({ state }) => state === "dismissed");

  const span =
    range.from && range.from !== range.to ? `${range.from.slice(0, 8)}..${range.to.slice(0, 8)}` : range.to.slice(0, 8);
  const place = `${range.branch} (${span})${skipped.length > 0 ? `, and skipped ${skipped.length}` : ""}`;
  const others = Object.entries({ unknown, rejected, dismissed }).filter(([, { length }]) => length > 0);
  const standing = `still open${others.map(([word, { length }]) => `, ${length} ${word}`).join("")}.`;
  const counts = `${fresh.length} new, ${fixed.length} fixed, ${open.length} ${standing}`;

  let headline = `Nothing new to read on ${place}. ${plural(open.length, "finding")} ${standing}`;
  if (incomplete.length > 0)
    headline = `Incomplete: read ${reviewed.length} of ${plural(reviewed.length + incomplete.length, "file")} of ${place}: ${counts}`;
  else if (changed && reviewed.length === 0) headline = `Nothing to read on ${place}: ${counts}`;
  else if (reviewed.length > 0) headline = `Read ${plural(reviewed.length, "file")} of ${place}: ${counts}`;
  return [
    headline,
    remark,
    section("New", fresh),
    section("There before this change", older),
    section("Fixed", fixed),
    fileSection("Not reviewed", incomplete),
    fileSection("Skipped", skipped),
  ]
    .filter(Boolean)
    .join("\n\n");
}

export function section(title: string, findings: readonly Finding[], most = MAX_ANNOUNCED): string {
  const entries = findings.map((finding) => [findingLine(finding), ...remarksOn(finding)].join("\n    "));
  return listOf(title, entries, most, "`outlast findings` lists all that are open.");
}

function remarksOn({
  state,
  verdict,
  verdict_reason,
  dismissal_reason,
  duplicates = [],
  fix,
  fixing,
}: Finding): string[] {
  const said = (label: string, reason?: string): string[] =>
    reason ? [`${label}: ${oneLine(reason, MAX_REASON_SHOWN)}`] : [];
  if (state === "dismissed") return said("dismissed", dismissal_reason);
  if (state === "fixed") return verdict === "rejected" ? said("it no longer holds", verdict_reason) : [];
  const places = duplicates.map(({ path, line }) => `${path}:${line}`).join(", ");
  // A scan lists its own fixes apart.
  const place = fix?.merged_into ? `merged into ${fix.merged_into}` : `on ${fix?.branch}`;
  const fixed = state === "new" ? [] : said("proved fix", fix?.proved ? `${place}, from run ${fix.run}` : undefined);
  return [
    ...said(verdict, verdict_reason),
    ...said("also reported at", places),
    ...fixed,
    ...said("being fixed", fixing && `by run ${fixing}`),
  ];
}

function fileSection(title: string, files: readonly UnreadFile[]): string {
  const lines = files.map(({ path, reason }) => `${path.replaceAll("\n", "\\n")}: ${reason}`);
  return listOf(title, lines, MAX_FILES_LISTED, "The JSON's `coverage` lists them all.");
}

function listOf(title: string, lines: readonly string[], most: number, whereElse: string): string {
  const more = lines.length > most ? [`… and ${lines.length - most} more. ${whereElse}`] : [];
  return lines.length > 0 ? [`${title}:`, ...lines.slice(0, most), ...more].join("\n  ") : "";
}
