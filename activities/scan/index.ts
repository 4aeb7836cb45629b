import { type ChildRef, HaltError, hasEnded, limitReached, type NextStep, OutlastError } from "#engine";
import { FINISH_THE_REVIEW, LAST_REVIEW_STEP } from "../../lib/kinds/scan/briefs.js";
import type { ScanActivities } from "../../lib/kinds/scan/model.js";
import { marksIn } from "../../lib/kinds/scan/queries/marks.js";
import { scanSubject } from "../../lib/kinds/scan/queries/subject.js";
import { needsVerifier } from "../../lib/kinds/scan/verdicts.js";
import { GIVE_A_VERDICT, LAST_VERIFYING_STEP } from "../../lib/kinds/scan/verifier-briefs.js";
import { type Attempt, asActivity, failingOn, type KindWorker } from "../runtime/attempt.js";
import { type Child, mustWait, spawn } from "../runtime/children.js";
import { notify } from "../runtime/notify.js";
import { conclude, resultWhenStopped } from "./conclude.js";
import { gather, progressOf, type ScanProgress } from "./findings.js";
import { planScan } from "./plan.js";
import { isReviewed, reviewerFor, storedPlan } from "./reviewers.js";
import { dropCheckout, GitSource } from "./source.js";
import { isPausedVerifier, nextVerifiers } from "./verifiers.js";

const AT_ONCE = 4;

export const scan: KindWorker<"scan"> = {
  activities: (dependencies): ScanActivities => ({
    // A lost folder or remote ends the scan, where it would pause a turn: the next scan covers the same commits.
    advanceScan: asActivity(dependencies, "scan", failingOn(OutlastError, advance)),
  }),
  turnHooks: ({ scanning }) =>
    scanning && {
      lastStep: scanning.verifying ? LAST_VERIFYING_STEP : LAST_REVIEW_STEP,
      reminder: scanning.verifying ? GIVE_A_VERDICT : FINISH_THE_REVIEW,
      skipsSandboxCheck: true,
    },
  // The scan can do without a verifier.
  pausesAlone: ({ spec }) => spec.scanning?.verifying !== undefined,
  announce: async (store, run) => notify(store, run, { subject: await scanSubject(store, run) }),
  cleanUp: dropCheckout,
  resultWhenStopped,
};

async function advance(attempt: Attempt<"scan">): Promise<NextStep> {
  const { store, run, lineage } = attempt;
  const source = new GitSource(attempt, await store.journal.setupOf(run));
  const plan = await storedPlan(store, run);
  if (!plan) return begin(attempt, source);

  const progress = await progressOf(store, run, plan);
  // A verifier that has paused, as on a spent quota, must not hold up the review. Its finding stays unverified.
  const working = progress.below.filter((agent) => !hasEnded(agent) && !isPausedVerifier(agent));
  const limit = limitReached(lineage, "step", Date.now());
  const free = limit ? 0 : AT_ONCE - working.length;
  const start: ChildRef[] = [];
  for (const child of free > 0 ? await nextAgents(attempt, source, progress, free) : []) {
    const made = await spawn(store, run.id, String(child.name), async () => [child]);
    working.push(...made.children);
    start.push(...made.start);
  }
  try {
    if (mustWait(lineage, working)) return { next: "wait", start };
  } catch (error) {
    if (!(error instanceof HaltError)) throw error;
    return conclude(attempt, source, progress, error.halt);
  }
  return working.length > 0 ? { next: "continue" } : conclude(attempt, source, progress, limit);
}

/**
 * A new finding is verified at once, so that a limit leaves few unverified. An earlier one waits for the reviewers, who
 * may restate it, and whom it must not keep from new commits.
 */
async function nextAgents(attempt: Attempt, source: GitSource, progress: ScanProgress, free: number): Promise<Child[]> {
  const { store, run } = attempt;
  const { setup, plan, shares } = progress;
  const ended = shares.filter(({ reviewer }) => reviewer && hasEnded(reviewer)).length;
  // One share that fails must not keep the others from review. When all of the first few do, so would the rest.
  const isHopeless = !shares.some(isReviewed) && ended >= AT_ONCE;
  const children: Child[] = [];
  if (!setup.no_verify) {
    const { findingsWith, verification } = await gather(store, run, progress);
    const findings = findingsWith(await marksIn(store).of(setup));
    const due = findings.filter(({ state }) => state === "new" || ended === shares.length);
    children.push(...(await nextVerifiers(attempt, source, progress, { findings, due, verification }, free)));
  }
  const unread = isHopeless ? [] : shares.filter(({ reviewer }) => !reviewer);
  for (const share of unread.slice(0, free - children.length))
    children.push(await reviewerFor(attempt, source, plan, share));
  return children;
}

async function begin(attempt: Attempt<"scan">, source: GitSource): Promise<NextStep> {
  const { store, run } = attempt;
  // A scan that version 0.1.0 planned is planned again, for the commit that it has checked out.
  const released = await store.journal.find(run.id, "scan_planned", "plan");
  const plan = await planScan(attempt, source, released?.plan.range.to ?? (await source.tip()));
  if (plan.shares.length === 0) {
    const progress = await progressOf(store, run, plan);
    const { findingsWith, verification } = await gather(store, run, progress);
    if (!findingsWith(undefined).some((finding) => needsVerifier(finding, verification)))
      return conclude(attempt, source, progress);
  }
  await store.journal.append(run.id, { type: "scan_planned", key: "shares", plan });
  return { next: "continue" };
}
