// Scores scans of old commits against the fixes that came later.
import { type RunView, totalCost } from "#engine";
import { groupsOf } from "./delivery.js";
import type { Finding } from "./model.js";

/** A reviewer may point at the start of the statement that a fix changes the end of. */
export const NEAR_LINES = 2;

/** A line that a fix changed, as it stood in the commit that wrote it. */
export interface FixedLine {
  commit: string;
  path: string;
  line: number;
}

export interface FixCommit {
  fix: string;
  subject: string;
}

export interface Bug extends FixCommit {
  /** The latest of the commits that wrote `lines`. */
  introduced: string;
  lines: FixedLine[];
}

export interface History {
  bugs: Bug[];
  untraced: Array<FixCommit & { reason: string }>;
}

export interface Score {
  bugs: number;
  bugs_hit: number;
  findings: number;
  findings_at_fixed_lines: number;
}

export interface Backtest extends History {
  /** `outcome` is `rejected` where only a rejected finding hit it, and `not_scanned` unless its scan completed. */
  bugs: Array<Bug & { run: string | null; outcome: "hit" | "rejected" | "missed" | "not_scanned" }>;
  /** Of the completed scans. */
  announced: Score;
  with_rejected: Score;
  /** Those at no line that one of these fixes changed. Only a person can say whether they are right. */
  to_judge: Array<Finding & { commit: string; run: string }>;
  /** Null when a price is unknown. */
  cost_usd: number | null;
}

/** `scans` are by the commit that each reviewed. */
export function scoreBacktest({ bugs, untraced }: History, scans: ReadonlyMap<string, RunView>): Backtest {
  const completed = new Map([...scans].filter(([, { status }]) => status === "completed"));
  const all = [...completed].flatMap(([commit, scan]) => {
    const { open, rejected } = groupsOf(scan);
    const caused = [...open, ...rejected.filter(({ introduced }) => introduced !== false)];
    return caused.map((finding) => ({ ...finding, commit, run: scan.id }));
  });
  type Found = typeof all;
  const announced = all.filter(({ verdict }) => verdict !== "rejected");
  const scanned = bugs.filter(({ introduced }) => completed.has(introduced));
  const fixedLines = bugs.flatMap(({ lines }) => lines);

  const isHit = ({ introduced, lines }: Bug, found: Found): boolean =>
    found.some((finding) => finding.commit === introduced && isAt(finding, lines));
  const scoreOf = (found: Found): Score => ({
    bugs: scanned.length,
    bugs_hit: scanned.filter((bug) => isHit(bug, found)).length,
    findings: found.length,
    findings_at_fixed_lines: found.filter((finding) => isAt(finding, fixedLines)).length,
  });
  const outcomeOf = (bug: Bug): Backtest["bugs"][number]["outcome"] => {
    if (!completed.has(bug.introduced)) return "not_scanned";
    if (isHit(bug, announced)) return "hit";
    return isHit(bug, all) ? "rejected" : "missed";
  };
  return {
    announced: scoreOf(announced),
    with_rejected: scoreOf(all),
    cost_usd: totalCost(scans.values()),
    bugs: bugs.map((bug) => ({ ...bug, run: scans.get(bug.introduced)?.id ?? null, outcome: outcomeOf(bug) })),
    to_judge: all.filter((finding) => !isAt(finding, fixedLines)),
    untraced,
  };
}

function isAt(finding: Finding & { commit: string }, lines: readonly FixedLine[]): boolean {
  const places = [finding, ...(finding.duplicates ?? [])];
  return lines.some(
    ({ commit, path, line }) =>
      commit === finding.commit &&
      places.some((place) => place.path === path && Math.abs(place.line - line) <= NEAR_LINES),
  );
}
