import { type NextStep, oneLine, type RunRef } from "#engine";
import type { TeamRules } from "./team.js";

/** Most severe first. */
export const SEVERITIES = ["critical", "high", "medium", "low"] as const;
export type Severity = (typeof SEVERITIES)[number];

/** Stands for the line in a secret file's finding. */
export const SECRET_CODE = "(not shown)";

export const PRESETS = ["review", "security", "todos"] as const;
export type Preset = (typeof PRESETS)[number];

export const CATEGORIES = ["correctness", "security", "reliability", "performance", "maintainability"] as const;
export type Category = (typeof CATEGORIES)[number];

/** What a verifier may say. */
export const VERDICTS = ["confirmed", "rejected", "unsure"] as const;
/** `unverified`: no verifier was asked, or it gave no verdict. */
export type Verdict = (typeof VERDICTS)[number] | "unverified";

/** What a scan is asked to do. It holds no commit, so a schedule can use the same one every time. */
export interface ScanSetup {
  /** The real path of the repository's working tree. */
  repository: string;
  /** The part that is scanned: empty, or a path from `repository` that ends in a slash. */
  folder: string;
  /** `HEAD` where that was detached. */
  branch: string;
  /** `branch` is this remote's, and is fetched first. */
  remote?: string;
  /** Read what the branch has added since it left this revision. No mark is read or moved. */
  since?: string;
  preset?: Preset;
  /** In place of a preset, or to narrow one. */
  prompt?: string;
  no_verify?: true;
  /** By default, the reviewers' model. */
  verify_model?: string;
  /** Each confirmed finding gets a fix, which this gate must prove. */
  fix?: { gate: string; gate_timeout_ms: number; setup?: string };
}

/** What a reviewer says. */
export interface FindingData {
  /** Of the problem: it stays the same when the line moves or its file is renamed, and one line may have several. */
  fingerprint: string;
  /** From the repository's root. */
  path: string;
  line: number;
  severity: Severity;
  message: string;
  /** The text of the line, with its white space collapsed. */
  code: string;
  category?: Category;
}

export interface Finding extends FindingData {
  /** `new` and `fixed` last for one scan. `unknown`: its line has changed, and no reviewer has judged it since. */
  state: "new" | "open" | "unknown" | "fixed" | "dismissed";
  /** A rejected finding is kept, but is never announced and fails no check. */
  verdict: Verdict;
  /** The verifier's words, or why there is no verdict. */
  verdict_reason?: string;
  /** Other reports of the same problem, which are merged into this one. */
  duplicates?: Array<Pick<FindingData, "path" | "line" | "message">>;
  /** Only with `since`: whether the change causes it. If not, it fails no check. */
  introduced?: boolean;
  /** Why it was dismissed. */
  dismissal_reason?: string;
  /** It is `new` in the one scan that announces it. Only a standing finding says whether it is merged. */
  fix?: { branch: string | null; proved: boolean; run: string; cause?: string; new?: true; merged_into?: string };
  /** Only of a standing finding: the run that is fixing it, and has not ended. */
  fixing?: string;
}

export interface UnreadFile {
  path: string;
  reason: string;
}

/** Every file that changed in a scan's range is in one of these. The mark moves only if none is `incomplete`. */
export interface Coverage {
  reviewed: string[];
  /** Nothing for a reviewer to read, such as an image. */
  skipped: UnreadFile[];
  incomplete: UnreadFile[];
}

/** What a scan that has halted adds to its run's view. */
export interface ScanView {
  /** False if there was nothing to read and no finding changed. No model was called then. */
  changed: boolean;
  /** `from` is null when everything was read. */
  range: { branch: string; from: string | null; to: string };
  /** What the user should know of the range, such as that history was rewritten. */
  remark?: string;
  /** The length of `coverage.reviewed`. */
  files_scanned: number;
  /** The same as `coverage.skipped`. */
  skipped: UnreadFile[];
  coverage: Coverage;
  /** Of this scan's own shares, which leave out what an unfinished scan before it reviewed. */
  shares: { reviewed: number; total: number };
  findings: Finding[];
}

export function scanTitle(setup: ScanSetup): string {
  return oneLine(`Scan of ${branchName(setup)}: ${setup.prompt ?? setup.preset}`, 120);
}

/** With its remote, if it has one. */
export function branchName({ remote, branch }: ScanSetup): string {
  return remote ? `${remote}/${branch}` : branch;
}

/** What a scan looks for, as people read it. */
export function questionOf({ prompt, preset }: ScanSetup): string {
  return String(prompt ?? preset);
}

/** A finding as the store keeps it between scans. */
export interface Tracked extends FindingData, Partial<Pick<Finding, "verdict" | "verdict_reason">> {
  /** The other files that its verdict rests on. */
  depends_on?: string[];
  /** Its verdict is owed: its code has changed since the last one, or a scan halted before its verifier was done. */
  stale?: true;
  /** It was rejected, merged or dismissed from the start, so it will be new if that ends. */
  unannounced?: true;
  /** The fingerprint of the finding that it is merged into. */
  duplicate_of?: string;
  /** Its file has changed since it was last reported, so it may have been fixed. */
  edited?: boolean;
  /** Its line is no longer there. */
  lost?: boolean;
}

/** An earlier finding, followed into the commit that is being scanned. */
export interface Followed extends Tracked {
  /** Its file was deleted, and its line went to no other. */
  deleted?: boolean;
}

/** A finding as it was when the user dismissed it. */
export interface Dismissal extends FindingData {
  /** A team's dismissal has none, and holds for every question. */
  question?: string;
  reason?: string;
}

/** A file's change, or a part of a long one. `key` is a hash of it, by which a later scan knows that it was reviewed. */
export interface Piece {
  path: string;
  key: string;
}

/** All that a scan settles before any model is called, so that later commits cannot change a scan in flight. */
export interface ScanPlan extends Pick<ScanView, "range" | "remark" | "skipped"> {
  /** The mark that it began from, and a hash of all that was stored with it. */
  mark: { commit: string | null; digest: string };
  /** The paths that need a review. */
  files: string[];
  /** How many of them have a piece in `shares`. */
  files_scanned: number;
  /** The keys of the pieces that an unfinished scan has reviewed already. */
  reviewed: string[];
  /** For each reviewer, a blob with its task and the findings that it may judge. */
  shares: Array<{ blob: string; pieces: Piece[] }>;
  /** Source that no reviewer can be given. */
  unreadable: UnreadFile[];
  /** Committed secret files, which need no reviewer. */
  secrets: Report[];
  earlier: Followed[];
  /** Absent from the plans of version 0.1.0. */
  team?: TeamRules;
  /** An earlier scan has been at this very commit. */
  is_repeat?: boolean;
  /** With `since`, a blob with the lines and names that the change touches. */
  touched?: string;
}

/** A reviewer's root is `folder` of the repository. It may judge the `open` findings, and call the `edited` ones fixed. */
export interface Scanning {
  folder: string;
  open: string[];
  edited?: string[];
  /** The commit before the change. */
  from?: string;
  /** The turn is a verifier. `others` is a blob with the findings that its own may repeat. */
  verifying?: { related: string[]; others?: string };
}

/** A verifier's conclusion. */
export interface Judgement {
  verdict: Verdict;
  reason: string;
  depends_on: string[];
  /** The key of the claim that it repeats. */
  duplicate_of?: string;
  caused_by_change?: boolean;
  /** The verifiers' own model never answered, so asking again is free until that is put right. */
  is_owed?: boolean;
}

/** The tool that a reviewer must end with. */
export const FINISH_REVIEW = "finish_review";
/** The tool that a verifier must end with. */
export const JUDGE_FINDING = "judge_finding";

export interface Report extends Omit<FindingData, "fingerprint"> {
  /** How many lines above it in the file have the same text. */
  twins: number;
  /** The earlier finding that this is. */
  confirms?: string;
}

export interface ScanPayloads {
  /** Version 0.1.0 wrote the key `plan`. Of that plan, only `range`, `files_scanned` and the count of shares hold. */
  scan_planned: { key: "shares" | "plan"; plan: ScanPlan };
  finding_reported: { report: Report };
  finding_fixed: { fingerprint: string };
  finding_judged: { judgement: Judgement };
  /** Before its fixes, which may take hours: what it will announce, and what its mark will hold. One for each resume. */
  scan_reviewed: { key: number; findings: Finding[]; commit: string; tracked: Tracked[] };
}

export interface ScanActivities {
  /** Plans the scan, keeps its agents at work, and concludes it when they are done. */
  advanceScan(input: RunRef): Promise<NextStep>;
}

/** A shorter part of a line could be found on almost any. */
const MIN_QUOTE_LENGTH = 6;

/** The dismissals that hold for scans with this question. */
export function dismissalsFor(all: ReadonlyMap<string, Dismissal | undefined>, question: string): Dismissal[] {
  return [...all.values()].flatMap((each) => (each && (each.question ?? question) === question ? each : []));
}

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
export function isOpen(finding: Finding): boolean {
  return stands(finding) && finding.introduced !== false;
}

/** It is neither fixed, dismissed nor rejected. */
export function stands({ state, verdict }: Pick<Finding, "state"> & { verdict?: Verdict }): boolean {
  return state !== "fixed" && state !== "dismissed" && verdict !== "rejected";
}

/** Whether this scan announces it. */
export function isNews({ state, verdict }: Finding): boolean {
  return state === "fixed" || (state === "new" && verdict !== "rejected");
}

export function isAtLeast({ severity }: { severity: Severity }, least: Severity): boolean {
  return SEVERITIES.indexOf(severity) <= SEVERITIES.indexOf(least);
}

export function findingData({ fingerprint, path, line, severity, message, code, category }: FindingData): FindingData {
  return { fingerprint, path, line, severity, message, code, category };
}

export function bySeverity(a: Omit<FindingData, "fingerprint">, b: Omit<FindingData, "fingerprint">): number {
  const severity = SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity);
  return severity || Number(a.path > b.path) - Number(a.path < b.path) || a.line - b.line;
}

export function findingLine({ path, line, severity, message, fingerprint }: FindingData): string {
  return `${path.replaceAll("\n", "\\n")}:${line} ${severity}: ${message} [${fingerprint}]`;
}
