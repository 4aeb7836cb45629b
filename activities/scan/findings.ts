// A scan's findings as they stand, from what its reviewers and verifiers have said so far.
import type { Run } from "#engine";
import {
  dismissalsFor,
  type Followed,
  questionOf,
  type ScanPlan,
  type ScanSetup,
  SECRET_CODE,
} from "../../lib/kinds/scan/model.js";
import { dismissalsIn } from "../../lib/kinds/scan/queries/findings.js";
import { findingsCommit, type Mark, marksIn } from "../../lib/kinds/scan/queries/marks.js";
import { teamReasons } from "../../lib/kinds/scan/queries/team.js";
import { type Evidence, reconcile } from "../../lib/kinds/scan/reconcile.js";
import { NO_RULES, withTeamDismissals } from "../../lib/kinds/scan/team.js";
import type { Judged, Verification } from "../../lib/kinds/scan/verdicts.js";
import { hashOf } from "../../lib/store/blobs.js";
import type { Store } from "../../lib/store/store.js";
import type { Attempt } from "../runtime/attempt.js";
import { isFixing } from "./fixes.js";
import { isAdded, isReached, surroundingsOf, type Touched } from "./reach.js";
import { type ShareStatus, shareStatuses } from "./reviewers.js";
import type { GitSource } from "./source.js";
import { judgementsOf, keyOf } from "./verifiers.js";

/** How far a scan has come. */
export interface ScanProgress {
  setup: ScanSetup;
  plan: ScanPlan;
  /** Its reviewers and verifiers. */
  below: readonly Run[];
  shares: readonly ShareStatus[];
}

export interface Gathered {
  verification: Verification;
  /** Before any verdict of this scan. `mark` is the one that is stored now. */
  findingsWith(mark: Mark | undefined): Judged[];
}

export async function progressOf(store: Store, scan: Run<"scan">, plan: ScanPlan): Promise<ScanProgress> {
  const [setup, all] = await Promise.all([store.journal.setupOf(scan), store.runs.below(scan.id)]);
  const below = all.filter((each) => !isFixing(scan, each));
  return { setup, plan, below, shares: shareStatuses(scan, plan, below) };
}

export async function gather(store: Store, scan: Run, progress: ScanProgress): Promise<Gathered> {
  const { setup, plan, below } = progress;
  const evidence = await evidenceOf(store, progress);
  const reasonFor = teamReasons(plan.team ?? NO_RULES);
  const verification: Verification = {
    isOn: !setup.no_verify,
    hasChanges: plan.range.from !== plan.range.to && !plan.is_repeat,
    hasReviews: plan.shares.length > 0,
    keyOf,
    judgements: await judgementsOf(store, scan, below),
    dismissals: dismissalsFor(evidence.dismissed, evidence.question),
  };
  // What is stored for this very commit has been announced, by another scan or by this one before a `resume`.
  const earlierIn = (mark?: Mark): Followed[] =>
    mark && findingsCommit(mark) === plan.range.to ? mark.findings : plan.earlier;
  const findingsWith = (mark: Mark | undefined): Judged[] =>
    reconcile({ ...evidence, earlier: earlierIn(mark) }).flatMap((finding): Judged | [] => {
      const dismissal_reason = reasonFor(finding);
      if (!dismissal_reason) return finding;
      if (finding.state === "fixed") return [];
      const unannounced = finding.state === "new" || finding.unannounced;
      return { ...finding, state: "dismissed", dismissal_reason, unannounced };
    });
  return { verification, findingsWith };
}

/** A report always counts, since its quote was checked. `mark_fixed` counts only in a finished review. */
async function evidenceOf(store: Store, { setup, plan, shares }: ScanProgress): Promise<Omit<Evidence, "earlier">> {
  const reviewers = shares.flatMap(({ tries }) => tries);
  const finished = reviewers.filter(({ submission }) => submission);
  const reported = await Promise.all(reviewers.map(({ id }) => store.journal.all(id, "finding_reported")));
  const fixed = await Promise.all(finished.map(({ id }) => store.journal.all(id, "finding_fixed")));
  const reports = [plan.secrets, ...reported.map((events) => events.map(({ report }) => report))];
  const { repository, preset, prompt } = setup;
  const own = await (reports.flat().length > 0
    ? dismissalsIn(store, repository)
    : marksIn(store).dismissed(repository));
  return {
    reports,
    fixed: new Set(fixed.flat().map(({ fingerprint }) => fingerprint)),
    dismissed: withTeamDismissals(own, plan.team, plan.earlier),
    question: questionOf(setup),
    hash: (...parts) => hashOf(JSON.stringify([preset, prompt, ...parts])).slice(0, 12),
  };
}

/**
 * Under `since`, says of each finding whether the change causes it. One on an added line counts whatever a model says.
 * Of any other the verifier's word is taken, and without that it counts if the change reaches it or nobody can tell.
 */
export async function withCauses(
  attempt: Attempt,
  source: GitSource,
  plan: ScanPlan,
  findings: Judged[],
  { judgements }: Verification,
): Promise<Judged[]> {
  if (!plan.touched) return findings;
  const touched = await attempt.store.blobs.cachedJson<Touched>(plan.touched);
  const said = findings.map((finding) => {
    const isPlain = finding.code === SECRET_CODE || isAdded(touched, finding);
    return { ...finding, introduced: isPlain || judgements.get(keyOf(finding))?.caused_by_change };
  });
  const unsettled = said.filter(({ introduced }) => introduced === undefined);
  if (unsettled.length === 0) return said;
  const checkout = await source.checkout(plan.range.to);
  const around = await surroundingsOf(attempt, checkout, unsettled);
  for (const [index, finding] of unsettled.entries()) {
    const own = around?.[index];
    finding.introduced = !own || isReached(checkout, touched, finding, own);
  }
  return said;
}
