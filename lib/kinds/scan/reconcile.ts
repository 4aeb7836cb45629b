// Matches reports to known findings, and decides the state of the findings that none matches.
import {
  bySeverity,
  type Dismissal,
  dismissalsFor,
  type Finding,
  type Followed,
  findingData,
  isAtLeast,
  type Report,
  type Tracked,
} from "./model.js";

export interface Evidence {
  earlier: readonly Followed[];
  /** A list for each reviewer. */
  reports: ReadonlyArray<readonly Report[]>;
  /** The fingerprints that a reviewer who finished has called fixed. */
  fixed: ReadonlySet<string>;
  /** By fingerprint. It is undefined for one that version 0.1.0 stored, if the run that found it is gone. */
  dismissed: ReadonlyMap<string, Dismissal | undefined>;
  question: string;
  hash(...parts: Array<string | number>): string;
}

export type Reconciled = Pick<Finding, "state"> & Tracked & { reported: boolean };

interface Entry {
  finding: Followed;
  /** `elsewhere`: dismissed on another branch, or in a scan that keeps no mark. Its line number says nothing here. */
  origin: "earlier" | "elsewhere" | "new";
  /** What each reviewer has said of it in this scan. */
  messages: Map<number, string>;
}

const FILLER = new Set(
  "a an and are as at be by can for from if in is it may of on or so that the this to when which will with".split(" "),
);
/** The share of their words that two messages about one problem have in common. */
const MIN_OVERLAP = 0.5;

/** Every finding's state after a scan, most severe first. */
export function reconcile(evidence: Evidence): Reconciled[] {
  const { earlier, reports, fixed, dismissed, question } = evidence;
  const entries = earlier.map((finding) => entryOf(finding, "earlier"));
  for (const each of dismissalsFor(dismissed, question))
    if (!earlier.some(({ fingerprint }) => fingerprint === each.fingerprint))
      entries.push(entryOf(findingData(each), "elsewhere"));

  // Those with an id come first, so that no guess takes the finding that one of them names.
  const ordered = reports
    .flatMap((list, reviewer) => list.map((report) => ({ report, reviewer })))
    .sort((a, b) => Number(!a.report.confirms) - Number(!b.report.confirms) || bySeverity(a.report, b.report));
  for (const { report, reviewer } of ordered) {
    let entry = entryFor(report, reviewer, entries, evidence);
    if (!entry) {
      entry = entryOf(findingData({ ...report, fingerprint: fingerprintFor(report, entries, evidence) }), "new");
      entries.push(entry);
    }
    const { finding, messages } = entry;
    const { fingerprint } = finding;
    // A dismissal covers the problem as the user saw it. And only a report that names a finding may lower its severity.
    const isRestated = report.confirms === fingerprint || !isAtLeast(finding, report.severity);
    const { severity, message } = isRestated && !dismissed.has(fingerprint) ? report : finding;
    const { edited, lost, deleted, ...kept } = finding;
    const category = finding.category ?? report.category;
    entry.finding = { ...kept, ...findingData({ ...report, fingerprint, severity, message, category }) };
    // A verdict is on the claim as it was made. And a reviewer may have seen a change that undoes a rejection.
    const isAnother = lost || message !== finding.message || severity !== finding.severity;
    if (finding.verdict === "rejected" || (finding.verdict && isAnother)) entry.finding.stale = true;
    messages.set(reviewer, report.message);
  }

  const findings = entries.flatMap(({ finding: { deleted, ...followed }, origin, messages }): Reconciled[] => {
    const isUnreported = messages.size === 0;
    const finding = { ...followed, reported: !isUnreported };
    const isFixed = isUnreported && (deleted || fixed.has(finding.fingerprint));
    if (dismissed.has(finding.fingerprint))
      return isFixed || (isUnreported && origin === "elsewhere") ? [] : [{ ...finding, state: "dismissed" }];
    if (isFixed) return [{ ...finding, state: "fixed" }];
    if (origin === "new") return [{ ...finding, state: "new" }];
    return [{ ...finding, state: finding.lost ? "unknown" : "open" }];
  });
  return findings.sort(bySeverity);
}

function entryOf(finding: Followed, origin: Entry["origin"]): Entry {
  return { finding, origin, messages: new Map() };
}

/** In doubt there is no match: a duplicate is harmless, and a wrong match hides a problem. */
function entryFor(report: Report, reviewer: number, entries: Entry[], { dismissed }: Evidence): Entry | undefined {
  const candidates = entries.filter(
    ({ finding, messages }) =>
      (messages.get(reviewer) ?? report.message) === report.message &&
      (!dismissed.has(finding.fingerprint) || isAtLeast(finding, report.severity)),
  );
  const near = candidates.filter(({ finding: { path, line, code, lost }, origin, messages }) => {
    if (lost) return path === report.path || code === report.code;
    const isLocated = origin !== "elsewhere" || messages.size > 0;
    return path === report.path && (isLocated ? line === report.line : code === report.code);
  });
  return (
    candidates.find(({ finding }) => finding.fingerprint === report.confirms) ??
    near.find(({ finding }) => finding.message === report.message) ??
    near.find(({ finding }) => isSameProblem(finding.message, report.message))
  );
}

/** One may say more than the other. A replaced word, as in "SQL injection" and "shell injection", makes them differ. */
export function isSameProblem(one: string, other: string): boolean {
  const [these, those] = [stemsOf(one), stemsOf(other)];
  const shared = [...these].filter((stem) => those.has(stem)).length;
  return shared === Math.min(these.size, those.size) && shared / Math.max(these.size, those.size) >= MIN_OVERLAP;
}

function stemsOf(message: string): Set<string> {
  const words = message.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  return new Set(words.filter((word) => !FILLER.has(word)).map((word) => word.slice(0, 4)));
}

/** The message is no part of it, so that scans which share no mark give a line's problem the same fingerprint. */
function fingerprintFor(report: Report, entries: readonly Entry[], { dismissed, hash }: Evidence): string {
  const { path, code, twins, severity } = report;
  for (let others = 0; ; others += 1) {
    const fingerprint = others === 0 ? hash(path, code, twins) : hash(path, code, twins, others);
    // A dismissal that does not say what it was of covers one finding on its line, unless that is critical.
    const isForAnother = dismissed.has(fingerprint) && (dismissed.get(fingerprint) || severity === "critical");
    if (!isForAnother && !entries.some(({ finding }) => finding.fingerprint === fingerprint)) return fingerprint;
  }
}
