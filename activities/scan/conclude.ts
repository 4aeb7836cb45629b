import {
  type Cause,
  type Halt,
  type NextStep,
  OutlastError,
  oneLine,
  plainCause,
  plural,
  type Run,
  textWithoutAdvice,
} from "#engine";
import { fixesSummary } from "../../lib/kinds/fix/summary.js";
import { type Coverage, isNews, type ScanView, type Tracked } from "../../lib/kinds/scan/model.js";
import { digestOf, findingsCommit, type Mark, marksIn } from "../../lib/kinds/scan/queries/marks.js";
import { scanSummary } from "../../lib/kinds/scan/summary.js";
import { type Judged, merged, withVerdicts } from "../../lib/kinds/scan/verdicts.js";
import type { Store } from "../../lib/store/store.js";
import { type Attempt, isUninterrupted } from "../runtime/attempt.js";
import { gather, progressOf, type ScanProgress, withCauses } from "./findings.js";
import { advanceFixes, settleFixes } from "./fixes.js";
import { isReviewed, storedPlan, whyUnreviewed } from "./reviewers.js";
import type { GitSource } from "./source.js";
import { isPausedVerifier } from "./verifiers.js";

/**
 * Halts the scan, keeping what it has found and reviewed even if an `interruption` such as a limit cut it short.
 * The mark, the findings and the answer that announces them are one transaction, so no crash loses or repeats a finding.
 */
export async function conclude(
  attempt: Attempt,
  source: GitSource,
  progress: ScanProgress,
  interruption?: Halt,
): Promise<NextStep> {
  const { store, run } = attempt;
  const { setup, plan } = progress;
  const { findingsWith, verification } = await gather(store, run, progress);
  const why = interruption?.why ?? progress.below.find(isPausedVerifier)?.why;
  verification.interruption = oneLine(`its verifier was cut short. ${textWithoutAdvice(why)}`, 300);
  // With `since` there is no mark that could change meanwhile.
  const ofChange = setup.since && (await withCauses(attempt, source, plan, findingsWith(undefined), verification));
  const toFix = setup.fix && withVerdicts(ofChange || findingsWith(await marksIn(store).of(setup)), verification);
  const unfixed = toFix && (await advanceFixes(attempt, progress, merged(toFix), interruption));
  if (unfixed && "next" in unfixed) {
    const found = { findings: merged(toFix), commit: plan.range.to, tracked: trackedOf(toFix) };
    await store.journal.append(run.id, { type: "scan_reviewed", key: run.resumed_at, ...found });
    return unfixed;
  }
  await store.journal.transact(async (writer) => {
    const now = await writer.runs.get(run.id);
    if (!isUninterrupted(now, run)) return;
    const mark = await marksIn(writer).of(setup);
    if (findingsCommit(mark) !== plan.range.to && digestOf(mark) !== plan.mark.digest)
      throw new OutlastError(
        `Another scan of ${plan.range.branch} finished first, at another commit. Scan again to read what is left.`,
      );

    const findings = withVerdicts(ofChange || findingsWith(mark), verification);
    const view = viewOf(progress, findings);
    view.findings = await settleFixes(writer, run, setup, view.findings, unfixed);
    view.changed ||= now.total_steps > 0;
    const next = markAfter(progress, mark, findings, view.coverage);
    if (!setup.since && digestOf(next) !== digestOf(mark)) await marksIn(writer).move(next);
    const isWhole = view.coverage.incomplete.length === 0;
    const ending = isWhole ? { status: "completed" as const } : interruption;
    await writer.append(now, {
      type: "halted",
      ...(ending ?? { status: "failed", why: causeOf(run, progress, view.coverage) }),
      answer: [scanSummary(view), ...fixesSummary(run.id, view.findings)].join("\n\n"),
      result: { ...view },
    });
    // A completed scan is never resumed, and so neither is what has paused under it.
    if (isWhole) await writer.stopBelow(run.id, plainCause("Its scan ended."));
  });
  return { next: "halted" };
}

/** A scan that is stopped says how far it came. It stores nothing, since it announces nothing. */
export async function resultWhenStopped(store: Store, run: Run<"scan">): Promise<ScanView | undefined> {
  const plan = await storedPlan(store, run);
  if (!plan) return undefined;
  const progress = await progressOf(store, run, plan);
  const { findingsWith, verification } = await gather(store, run, progress);
  return viewOf(progress, withVerdicts(findingsWith(undefined), verification));
}

function viewOf({ plan, shares, below }: ScanProgress, judged: readonly Judged[]): ScanView {
  const findings = merged(judged);
  const { range, remark, skipped, files, unreadable } = plan;
  const unreviewed = new Map(
    shares.flatMap((share) => (isReviewed(share) ? [] : share.pieces.map(({ path }) => [path, whyUnreviewed(share)]))),
  );
  const reviewed = files.filter((path) => !unreviewed.has(path));
  const incomplete = [...unreadable, ...[...unreviewed].map(([path, reason]) => ({ path, reason }))];
  return {
    changed: shares.length > 0 || below.length > 0 || findings.some(isNews),
    range,
    remark,
    files_scanned: reviewed.length,
    skipped,
    coverage: { reviewed, skipped, incomplete },
    shares: { reviewed: shares.filter(isReviewed).length, total: shares.length },
    findings,
  };
}

function trackedOf(judged: readonly Judged[]): Tracked[] {
  return judged
    .filter(({ state }) => state !== "fixed")
    .map(({ state, reported, introduced, dismissal_reason, ...finding }) => finding);
}

function markAfter(progress: ScanProgress, mark: Mark | undefined, all: Judged[], coverage: Coverage): Mark {
  const { setup, plan, shares } = progress;
  const { from, to } = plan.range;
  const isWhole = coverage.incomplete.length === 0;
  // A dismissal is removed with its line, once a reviewer has had the chance to say where the problem went.
  const findings = trackedOf(all.filter(({ state, lost }) => !(isWhole && state === "dismissed" && lost)));
  const { ignore = [] } = plan.team ?? {};
  if (isWhole) return { setup, commit: to, findings, ignored: ignore.length > 0 ? ignore : undefined };

  const before = findingsCommit(mark) === to ? (mark?.reviewed ?? []) : [];
  const now = shares.filter(isReviewed).flatMap(({ pieces }) => pieces.map(({ key }) => key));
  const commit = mark && mark.commit !== plan.mark.commit ? mark.commit : from;
  const reviewed = [...new Set([...plan.reviewed, ...before, ...now])];
  return { setup, commit, at: to, reviewed, findings, ignored: mark?.ignored };
}

function causeOf({ id }: Run, { setup, plan }: ScanProgress, { incomplete }: Coverage): Cause {
  const count = `${plural(incomplete.length, "file")} ${incomplete.length === 1 ? "was" : "were"} not reviewed`;
  const next = setup.since ? "" : " The mark stays, and the next scan reads what is left.";
  const from = plan.range.to.slice(0, 12);
  const pass = setup.since ? "" : ` To pass over what cannot be read, scan with \`--from ${from}\`.`;
  const message = `${count} (${incomplete[0]?.path}: ${incomplete[0]?.reason}).${next}`;
  return incomplete.length > plan.unreadable.length ? plainCause(message, id) : plainCause(message + pass);
}
