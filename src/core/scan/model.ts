import type { RunRef, Verdict } from "../contract.js";
import type { TurnSpec } from "../spec.js";
import { oneLine } from "../text.js";

/** Gravest first. */
export const SEVERITIES = ["critical", "high", "medium", "low"] as const;
export type Severity = (typeof SEVERITIES)[number];

export const PRESETS = ["review", "security", "todos"] as const;
export type Preset = (typeof PRESETS)[number];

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
}

export interface Finding {
  /** It stays the same when the line moves or its file is renamed. */
  fingerprint: string;
  /** From the repository's root. */
  path: string;
  line: number;
  severity: Severity;
  message: string;
  /** The text of the line, with its white space collapsed. */
  code: string;
  /** `new` and `fixed` last for one scan. */
  state: "new" | "open" | "fixed" | "dismissed";
}

/** What a completed scan adds to its run's view. */
export interface ScanView {
  /** False if there was nothing to read and no finding changed. No model was called then. */
  changed: boolean;
  /** `from` is null when everything was read. */
  range: { branch: string; from: string | null; to: string };
  /** What the user should know of the range, such as that history was rewritten. */
  remark?: string;
  files_scanned: number;
  /** Files that changed and were not read. */
  skipped: Array<{ path: string; reason: string }>;
  findings: Finding[];
}

/** A scan as `spawn` takes a child. When it completes, its `answer` is the news and its `result` a `ScanView`. */
export function scanChild(
  setup: ScanSetup,
  spec: TurnSpec,
): { kind: "scan"; task: string; setup: ScanSetup; spec: TurnSpec } {
  return { kind: "scan", task: scanTitle(setup), setup, spec: { ...spec, read_only: true, notify: undefined } };
}

export function scanTitle(setup: ScanSetup): string {
  return oneLine(`Scan of ${branchName(setup)}: ${setup.prompt ?? setup.preset}`, 120);
}

/** With its remote, if it has one. */
export function branchName({ remote, branch }: ScanSetup): string {
  return remote ? `${remote}/${branch}` : branch;
}

/** A finding as the store keeps it between scans. */
export type Sighting = Omit<Finding, "state">;

/** An earlier finding, followed into the commit that is being scanned. */
export interface Followed extends Sighting {
  /** Its file was reread or deleted, and its line is no longer there. */
  lost?: boolean;
}

/** All that a scan settles before any model is called, so that later commits cannot change a scan in flight. */
export interface ScanPlan extends Pick<ScanView, "range" | "remark" | "files_scanned" | "skipped"> {
  /** The mark that it began from. */
  mark: string | null;
  /** For each agent, a blob with its task and the findings that it may judge. */
  shares: string[];
  earlier: Followed[];
}

export interface Report extends Omit<Sighting, "fingerprint"> {
  /** How many lines above it in the file have the same text. */
  twins: number;
  /** The earlier finding that this is. */
  confirms?: string;
}

export interface ScanPayloads {
  scan_planned: { key: "plan"; plan: ScanPlan };
  finding_reported: { report: Report };
  finding_fixed: { fingerprint: string };
}

export interface ScanActivities {
  /** Plans the scan, keeps its agents at work, and concludes it when they are done. */
  advanceScan(input: RunRef): Promise<Verdict>;
}
