import { resolve } from "node:path";
import { type ChildRef, HaltError, hasEnded, limitReached, type NextStep, OutlastError } from "#engine";
import { FINISH_THE_REVIEW, LAST_REVIEW_STEP, SCANNER } from "../../lib/kinds/scan/briefs.js";
import { FINISH_REVIEW, type ScanActivities, type ScanPlan } from "../../lib/kinds/scan/model.js";
import { scanSubject } from "../../lib/kinds/scan/queries/subject.js";
import { type Attempt, asActivity, failingOn, type KindWorker } from "../runtime/attempt.js";
import { type Child, mustWait, spawn } from "../runtime/children.js";
import { notify } from "../runtime/notify.js";
import { windowOf } from "../turn/briefing.js";
import { conclude, resultWhenStopped } from "./conclude.js";
import { planScan, type Share } from "./plan.js";
import { isReviewed, shareStatuses, storedPlan } from "./reviewers.js";
import { dropCheckout, GitSource } from "./source.js";

const AT_ONCE = 4;
const MAX_STEPS = 30;
const TOOLS = ["view_file", "grep", "ls", "report_finding", "mark_fixed", FINISH_REVIEW];
const GRAPH_TOOLS = ["query_graph", "find_callers", "get_impact", "outline"];
const ROOM_FOR_GRAPH_TOOLS = 24_000;

export const scan: KindWorker<"scan"> = {
  activities: (dependencies): ScanActivities => ({
    // A lost folder or remote ends the scan, where it would pause a turn: the next scan covers the same commits.
    advanceScan: asActivity(dependencies, "scan", failingOn(OutlastError, advance)),
  }),
  turnHooks: ({ scanning }) =>
    scanning && { lastStep: LAST_REVIEW_STEP, reminder: FINISH_THE_REVIEW, skipsSandboxCheck: true },
  announce: async (store, run) => notify(store, run, { subject: await scanSubject(store, run) }),
  cleanUp: dropCheckout,
  resultWhenStopped,
};

async function advance(attempt: Attempt<"scan">): Promise<NextStep> {
  const { store, run, lineage } = attempt;
  const source = new GitSource(attempt, await store.journal.setupOf(run));
  const plan = await storedPlan(store, run);
  if (!plan) return begin(attempt, source);

  const below = await store.runs.below(run.id);
  const shares = shareStatuses(run, plan, below);
  const working = below.filter((reviewer) => !hasEnded(reviewer));
  const limit = limitReached(lineage, "step", Date.now());
  // One share that fails must not keep the others from review. When all of the first few do, so would the rest.
  const isHopeless =
    !shares.some(isReviewed) && shares.filter(({ reviewer }) => reviewer && hasEnded(reviewer)).length >= AT_ONCE;

  const start: ChildRef[] = [];
  const free = isHopeless || limit ? 0 : Math.max(0, AT_ONCE - working.length);
  for (const { blob, name } of shares.filter(({ reviewer }) => !reviewer).slice(0, free)) {
    const made = await spawn(store, run.id, name, async () => [
      { ...(await reviewerFor(attempt, source, plan, blob)), name },
    ]);
    working.push(...made.children);
    start.push(...made.start);
  }
  const progress = { setup: source.setup, plan, shares };
  try {
    if (mustWait(lineage, working)) return { next: "wait", start };
  } catch (error) {
    if (!(error instanceof HaltError)) throw error;
    return conclude(attempt, progress, error.halt);
  }
  return working.length > 0 ? { next: "continue" } : conclude(attempt, progress, limit);
}

async function begin(attempt: Attempt<"scan">, source: GitSource): Promise<NextStep> {
  const { store, run } = attempt;
  // A scan that version 0.1.0 planned is planned again, for the commit that it has checked out.
  const released = await store.journal.find(run.id, "scan_planned", "plan");
  const plan = await planScan(attempt, source, released?.plan.range.to ?? (await source.tip()));
  if (plan.shares.length === 0) return conclude(attempt, { setup: source.setup, plan, shares: [] });
  await store.journal.append(run.id, { type: "scan_planned", key: "shares", plan });
  return { next: "continue" };
}

async function reviewerFor(attempt: Attempt<"scan">, source: GitSource, plan: ScanPlan, blob: string): Promise<Child> {
  const { spec } = attempt.run;
  const { folder } = source.setup;
  const { task, ...findings } = JSON.parse((await attempt.store.blobs.get(blob)).toString()) as Share;
  const isRoomy = (await windowOf(attempt, spec.model)) > ROOM_FOR_GRAPH_TOOLS;
  return {
    task,
    spec: {
      ...spec,
      roots: [resolve(await source.checkout(plan.range.to), folder)],
      read_outside: false,
      read_only: true,
      system: SCANNER,
      tools: isRoomy ? [...TOOLS, ...GRAPH_TOOLS] : TOOLS,
      limits: { max_steps: MAX_STEPS },
      notify: undefined,
      scanning: { folder, ...findings },
    },
  };
}
