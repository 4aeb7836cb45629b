import type { Run } from "#engine";
import { SCANNER } from "../../lib/kinds/scan/briefs.js";
import { FINISH_REVIEW, type Piece, type ScanPlan } from "../../lib/kinds/scan/model.js";
import type { Store } from "../../lib/store/store.js";
import type { Attempt } from "../runtime/attempt.js";
import type { Child } from "../runtime/children.js";
import { agentSpec, currentTry, whyUnfinished } from "./agents.js";
import type { Share } from "./plan.js";
import type { GitSource } from "./source.js";

/** A share and its reviewers. */
export interface ShareStatus {
  blob: string;
  pieces: Piece[];
  /** Every reviewer that it has had. */
  tries: Run[];
  /** The one that counts. */
  reviewer?: Run;
  /** For a new reviewer. */
  name: string;
}

export async function storedPlan({ journal }: Store, { id }: Run): Promise<ScanPlan | undefined> {
  return (await journal.find(id, "scan_planned", "shares"))?.plan;
}

export function shareStatuses(scan: Run, plan: ScanPlan, below: readonly Run[]): ShareStatus[] {
  return plan.shares.map((share, index) => {
    const named = below.filter(({ id }) => id.startsWith(`${scan.id}/${index + 1}.`));
    // Those that version 0.1.0 started had other shares, and no way to say that they had finished.
    const tries = named.filter(({ spec }) => spec.tools?.includes(FINISH_REVIEW));
    return { ...share, tries, reviewer: currentTry(scan, tries), name: `${index + 1}.${named.length + 1}` };
  });
}

export function isReviewed({ reviewer }: ShareStatus): boolean {
  return reviewer?.submission !== undefined;
}

export function whyUnreviewed({ reviewer }: ShareStatus): string {
  if (!reviewer) return "the scan halted before its turn";
  return whyUnfinished("its reviewer", reviewer) ?? "the scan halted during its review";
}

export async function reviewerFor(
  attempt: Attempt,
  source: GitSource,
  plan: ScanPlan,
  { blob, name }: ShareStatus,
): Promise<Child> {
  const { task, ...scanning } = JSON.parse((await attempt.store.blobs.get(blob)).toString()) as Share;
  const role = { system: SCANNER, tools: ["report_finding", "mark_fixed", FINISH_REVIEW], scanning };
  return { name, task, spec: await agentSpec(attempt, source, plan, role) };
}
