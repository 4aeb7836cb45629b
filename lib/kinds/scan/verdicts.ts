// Which findings need a verifier, and what its judgement makes of them.
import { groupBy } from "#engine";
import {
  type Dismissal,
  type Finding,
  type FindingData,
  findingData,
  isAtLeast,
  type Judgement,
  SECRET_CODE,
  stands,
  type Tracked,
} from "./model.js";
import type { Reconciled } from "./reconcile.js";
import { IGNORED_FILE } from "./team.js";

export type Judged = Reconciled & Pick<Finding, "introduced" | "dismissal_reason">;

export interface Verification {
  /** False with `--no-verify`. */
  isOn: boolean;
  /** Whether the scan has new commits. If not, a verifier that failed is not paid for again. */
  hasChanges: boolean;
  hasReviews: boolean;
  /** Names a claim by what it says and where, so that a verdict never passes to another. */
  keyOf(finding: FindingData): string;
  /** By key. One whose verifier has not ended has none. */
  judgements: ReadonlyMap<string, Judgement>;
  /** Why a verifier has not ended. */
  interruption?: string;
  dismissals: readonly Dismissal[];
}

export function needsVerifier(
  { state, lost, code, stale, verdict = "unverified" }: Reconciled,
  { isOn, hasChanges }: Pick<Verification, "isOn" | "hasChanges">,
): boolean {
  // With its line gone there is no claim to check, and no model may see a secret file.
  if (!isOn || state === "fixed" || state === "dismissed" || lost || code === SECRET_CODE) return false;
  return stale === true || (verdict === "unverified" && (hasChanges || state === "new"));
}

/** The findings with their verdicts, and with `new` on those that are to be announced. */
export function withVerdicts(findings: readonly Judged[], verification: Verification): Judged[] {
  const { keyOf, dismissals } = verification;
  const fingerprints = new Map([...dismissals, ...findings].map((each) => [keyOf(each), each.fingerprint]));
  const judged = findings.map((finding) => withJudgement(finding, verification, fingerprints));
  const byFingerprint = new Map(judged.map((finding) => [finding.fingerprint, finding]));
  const dismissed: Dismissal[] = [
    ...judged.flatMap((each) =>
      each.state === "dismissed" && each.dismissal_reason !== IGNORED_FILE
        ? { ...each, reason: each.dismissal_reason }
        : [],
    ),
    ...dismissals,
  ];
  return judged.flatMap((finding): Judged | Judged[] => {
    const original = originalOf(finding, byFingerprint);
    if (original) {
      // Whatever fixes the original may fix it too.
      const depends_on = [...new Set([...(finding.depends_on ?? []), original.path, ...(original.depends_on ?? [])])];
      return announced({ ...finding, duplicate_of: original.fingerprint, depends_on });
    }
    const dismissal = dismissed.find(({ fingerprint }) => fingerprint === finding.duplicate_of);
    if (!dismissal || !stands(finding) || !isAtLeast(dismissal, finding.severity))
      return announced({ ...finding, duplicate_of: undefined });
    const unannounced = finding.state === "new" || finding.unannounced;
    return { ...finding, state: "dismissed", dismissal_reason: dismissal.reason, unannounced };
  });
}

function withJudgement(finding: Judged, verification: Verification, fingerprints: Map<string, string>): Judged {
  if (finding.code === SECRET_CODE) return { ...finding, verdict: "confirmed", stale: undefined };
  const judgement = needsVerifier(finding, verification) && verification.judgements.get(verification.keyOf(finding));
  if (!judgement) {
    const isOwed = judgement === undefined;
    const owing: Judged = isOwed ? { ...finding, stale: !givesUp(verification) || undefined } : finding;
    // A reviewer says that the change has made it true, and nobody has refuted that.
    const isRevived = finding.verdict === "rejected" && finding.stale && finding.reported;
    if (!isRevived && !(isOwed && !finding.verdict)) return owing;
    return { ...owing, verdict: "unverified", verdict_reason: isOwed ? verification.interruption : undefined };
  }
  const { verdict, reason, depends_on, duplicate_of, is_owed } = judgement;
  // It was true, its code has changed, and now nobody says that it is.
  const isFixed = finding.verdict === "confirmed" && verdict === "rejected" && !finding.reported;
  return {
    ...finding,
    ...{ verdict, verdict_reason: reason, depends_on, stale: is_owed || undefined },
    state: isFixed ? "fixed" : finding.state,
    duplicate_of: verdict === "unverified" ? finding.duplicate_of : fingerprints.get(duplicate_of ?? ""),
  };
}

/** A scan that had nothing else to do and got no verdict gives up, or every later one would pay for the same. */
function givesUp({ judgements, hasChanges, hasReviews, interruption }: Verification): boolean {
  return !hasChanges && !hasReviews && judgements.size === 0 && interruption !== undefined;
}

/** The finding that stands for a duplicate. There is none if merging would hide anything that counts. */
function originalOf(duplicate: Judged, all: ReadonlyMap<string, Judged>): Judged | undefined {
  const chain = new Set([duplicate]);
  for (const link of chain) {
    const next = all.get(link.duplicate_of ?? "");
    if (next && chain.has(next)) return undefined;
    if (next) chain.add(next);
  }
  const original = [...chain].at(-1);
  if (!original || original === duplicate || !stands(original) || !stands(duplicate)) return undefined;
  const isAsSure = original.verdict === "confirmed" || duplicate.verdict !== "confirmed";
  const countsAsMuch = original.introduced !== false || duplicate.introduced === false;
  return isAsSure && countsAsMuch && isAtLeast(original, duplicate.severity) ? original : undefined;
}

/** A finding is `new` in the scan that first shows it, and `fixed` only if it was shown. */
function announced(finding: Judged): Judged[] {
  const { state, verdict, duplicate_of, unannounced, lost } = finding;
  if ((state === "fixed" && unannounced) || (verdict === "rejected" && lost)) return [];
  if (state === "fixed" || state === "dismissed") return [finding];
  if (verdict === "rejected" || duplicate_of) return [state === "new" ? { ...finding, unannounced: true } : finding];
  return [unannounced ? { ...finding, state: "new", unannounced: undefined } : finding];
}

/** As users see them: each duplicate is a part of its original. */
export function merged(findings: ReadonlyArray<Tracked & Omit<Finding, "verdict">>): Finding[] {
  const listed = new Set(findings.map(({ fingerprint }) => fingerprint));
  const isMerged = ({ duplicate_of = "", state }: (typeof findings)[number]): boolean =>
    listed.has(duplicate_of) && state !== "dismissed";
  const duplicates = groupBy(findings.filter(isMerged), ({ duplicate_of }) => duplicate_of);
  return findings
    .filter((finding) => !isMerged(finding))
    .map((finding) => {
      const { state, verdict = "unverified", verdict_reason, introduced, dismissal_reason, fingerprint } = finding;
      const others = duplicates.get(fingerprint)?.map(({ path, line, message }) => ({ path, line, message }));
      return {
        ...findingData(finding),
        state,
        verdict,
        verdict_reason,
        introduced,
        dismissal_reason,
        duplicates: others,
      };
    });
}
