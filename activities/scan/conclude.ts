import { type Cause, type Halt, type NextStep, OutlastError, plainCause, plural, type Run } from "#engine";
import {
  type Coverage,
  findingData,
  questionOf,
  type ScanPlan,
  type ScanSetup,
  type ScanView,
  scanSummary,
} from "../../lib/kinds/scan/model.js";
import { dismissalsIn } from "../../lib/kinds/scan/queries/findings.js";
import { digestOf, findingsCommit, type Mark, marksIn } from "../../lib/kinds/scan/queries/marks.js";
import { type Evidence, type Reconciled, reconcile } from "../../lib/kinds/scan/reconcile.js";
import { hashOf } from "../../lib/store/blobs.js";
import type { Store } from "../../lib/store/store.js";
import { type Attempt, isUninterrupted } from "../runtime/attempt.js";
import { isReviewed, type ShareStatus, shareStatuses, storedPlan, whyUnreviewed } from "./reviewers.js";

/** How far a scan has come. */
export interface ScanProgress {
  setup: ScanSetup;
  plan: ScanPlan;
  shares: readonly ShareStatus[];
}

/**
 * Halts the scan, keeping what it has found and reviewed even if an `interruption` such as a limit cut it short.
 * The mark, the findings and the answer that announces them are one transaction, so no crash loses or repeats a finding.
 */
export async function conclude(
  { store, run }: Attempt,
  progress: ScanProgress,
  interruption?: Halt,
): Promise<NextStep> {
  const { setup, plan } = progress;
  const evidence = await evidenceOf(store, progress);
  await store.journal.transact(async (writer) => {
    const now = await writer.runs.get(run.id);
    if (!isUninterrupted(now, run)) return;
    const mark = await marksIn(writer).of(setup);
    const isCurrent = findingsCommit(mark) === plan.range.to;
    if (!isCurrent && digestOf(mark) !== plan.mark.digest)
      throw new OutlastError(
        `Another scan of ${plan.range.branch} finished first, at another commit. Scan again to read what is left.`,
      );

    // What is stored for this very commit has been announced, by another scan or by this one before a `resume`.
    const findings = reconcile({ ...evidence, earlier: mark && isCurrent ? mark.findings : plan.earlier });
    const view = viewOf(progress, findings);
    const next = markAfter(progress, mark, findings, view.coverage);
    if (!setup.since && digestOf(next) !== digestOf(mark)) await marksIn(writer).move(next);
    const ending = view.coverage.incomplete.length === 0 ? { status: "completed" as const } : interruption;
    await writer.append(now, {
      type: "halted",
      ...(ending ?? { status: "failed", why: causeOf(run, progress, view.coverage) }),
      answer: scanSummary(view),
      result: { ...view },
    });
  });
  return { next: "halted" };
}

/** A scan that is stopped says how far it came. It stores nothing, since it announces nothing. */
export async function resultWhenStopped(store: Store, run: Run<"scan">): Promise<ScanView | undefined> {
  const plan = await storedPlan(store, run);
  if (!plan) return undefined;
  const setup = await store.journal.setupOf(run);
  const progress = { setup, plan, shares: shareStatuses(run, plan, await store.runs.below(run.id)) };
  return viewOf(progress, reconcile({ ...(await evidenceOf(store, progress)), earlier: plan.earlier }));
}

/** A report always counts, since its quote was checked. `mark_fixed` counts only in a finished review. */
async function evidenceOf(store: Store, { setup, plan, shares }: ScanProgress): Promise<Omit<Evidence, "earlier">> {
  const reviewers = shares.flatMap(({ tries }) => tries);
  const finished = reviewers.filter(({ submission }) => submission);
  const reported = await Promise.all(reviewers.map(({ id }) => store.journal.all(id, "finding_reported")));
  const fixed = await Promise.all(finished.map(({ id }) => store.journal.all(id, "finding_fixed")));
  const reports = [plan.secrets, ...reported.map((events) => events.map(({ report }) => report))];
  const { repository, preset, prompt } = setup;
  return {
    reports,
    fixed: new Set(fixed.flat().map(({ fingerprint }) => fingerprint)),
    dismissed: await (reports.flat().length > 0
      ? dismissalsIn(store, repository)
      : marksIn(store).dismissed(repository)),
    question: questionOf(setup),
    hash: (...parts) => hashOf(JSON.stringify([preset, prompt, ...parts])).slice(0, 12),
  };
}

function viewOf({ plan, shares }: ScanProgress, findings: readonly Reconciled[]): ScanView {
  const { range, remark, skipped, files, unreadable } = plan;
  const unreviewed = new Map(
    shares.flatMap((share) => (isReviewed(share) ? [] : share.pieces.map(({ path }) => [path, whyUnreviewed(share)]))),
  );
  const reviewed = files.filter((path) => !unreviewed.has(path));
  const incomplete = [...unreadable, ...[...unreviewed].map(([path, reason]) => ({ path, reason }))];
  return {
    changed: shares.length > 0 || findings.some(({ state }) => state === "new" || state === "fixed"),
    range,
    remark,
    files_scanned: reviewed.length,
    skipped,
    coverage: { reviewed, skipped, incomplete },
    shares: { reviewed: shares.filter(isReviewed).length, total: shares.length },
    findings: findings.map((finding) => ({ ...findingData(finding), state: finding.state, verdict: "unverified" })),
  };
}

function markAfter(progress: ScanProgress, mark: Mark | undefined, all: Reconciled[], coverage: Coverage): Mark {
  const { setup, plan, shares } = progress;
  const { from, to } = plan.range;
  const isWhole = coverage.incomplete.length === 0;
  // A dismissal is removed with its line, once a reviewer has had the chance to say where the problem went.
  const findings = all
    .filter(({ state, lost }) => state !== "fixed" && !(isWhole && state === "dismissed" && lost))
    .map(({ state, ...finding }) => finding);
  if (isWhole) return { setup, commit: to, findings };

  const before = findingsCommit(mark) === to ? (mark?.reviewed ?? []) : [];
  const now = shares.filter(isReviewed).flatMap(({ pieces }) => pieces.map(({ key }) => key));
  const commit = mark && mark.commit !== plan.mark.commit ? mark.commit : from;
  return { setup, commit, at: to, reviewed: [...new Set([...plan.reviewed, ...before, ...now])], findings };
}

function causeOf({ id }: Run, { setup, plan }: ScanProgress, { incomplete }: Coverage): Cause {
  const count = `${plural(incomplete.length, "file")} ${incomplete.length === 1 ? "was" : "were"} not reviewed`;
  const next = setup.since ? "" : " The mark stays, and the next scan reads what is left.";
  const from = plan.range.to.slice(0, 12);
  const pass = setup.since ? "" : ` To pass over what cannot be read, scan with \`--from ${from}\`.`;
  const message = `${count} (${incomplete[0]?.path}: ${incomplete[0]?.reason}).${next}`;
  return incomplete.length > plan.unreadable.length ? plainCause(message, id) : plainCause(message + pass);
}
