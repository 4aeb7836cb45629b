import { causeText, hasEnded, oneLine, type Run } from "#engine";
import { FINISH_REVIEW, type Piece, type ScanPlan } from "../../lib/kinds/scan/model.js";
import type { Store } from "../../lib/store/store.js";

/** A share and its reviewers. */
export interface ShareStatus {
  blob: string;
  pieces: Piece[];
  /** Every reviewer that it has had. */
  tries: Run[];
  /** The one that counts. What was not reviewed before a `resume` gets a new one. */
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
    const reviewer = tries.find((each) => each.submission || !hasEnded(each) || each.updated_at > scan.resumed_at);
    return { ...share, tries, reviewer, name: `${index + 1}.${named.length + 1}` };
  });
}

export function isReviewed({ reviewer }: ShareStatus): boolean {
  return reviewer?.submission !== undefined;
}

export function whyUnreviewed({ reviewer }: ShareStatus): string {
  if (!reviewer) return "the scan halted before its turn";
  const { status, answer, why } = reviewer;
  if (status === "completed") return `its reviewer did not finish, and said: ${oneLine(answer ?? "", 200)}`;
  if (status === "failed") return `its reviewer failed: ${oneLine(causeText(why), 300)}`;
  return status === "limit" ? "its reviewer did not finish within its limits" : "the scan halted during its review";
}
