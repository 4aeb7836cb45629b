// Gives each finding a fresh agent that tries to refute it.
import { groupBy, hasEnded, oneLine, type Run } from "#engine";
import { excerptText } from "../../lib/kinds/scan/briefs.js";
import {
  type FindingData,
  isAtLeast,
  JUDGE_FINDING,
  type Judgement,
  type ScanPlan,
  SECRET_CODE,
  stands,
} from "../../lib/kinds/scan/model.js";
import { wholeRows } from "../../lib/kinds/scan/patch.js";
import { type Judged, needsVerifier, type Verification, withVerdicts } from "../../lib/kinds/scan/verdicts.js";
import { VERIFIER, verifierTask } from "../../lib/kinds/scan/verifier-briefs.js";
import { hashOf } from "../../lib/store/blobs.js";
import type { Store } from "../../lib/store/store.js";
import type { Attempt } from "../runtime/attempt.js";
import type { Child } from "../runtime/children.js";
import type { Span, Surroundings } from "../tools/graph/surroundings.js";
import { agentSpec, currentTry, whyUnfinished } from "./agents.js";
import { rulesFor } from "./background.js";
import { isAdded, linesIn, relatedFiles, surroundingsOf, type Touched } from "./reach.js";
import type { GitSource } from "./source.js";
import { type OtherFinding, otherFindings } from "./verifier-tools.js";

const LINES_AROUND = 25;
const MAX_OTHERS = 40;
const MAX_RELATED = 10;

export function keyOf({ path, line, code, severity, message }: FindingData): string {
  return hashOf(JSON.stringify([path, line, code, severity, message])).slice(0, 10);
}

/** By the key of the claim that each was given. */
function verifiersAmong(scan: Run, below: readonly Run[]): Map<string, Run[]> {
  const verifiers = below.filter(({ spec }) => spec.scanning?.verifying);
  return groupBy(verifiers, ({ id }) => id.slice(`${scan.id}/verify-`.length).replace(/\.\d+$/, ""));
}

export function isPausedVerifier({ spec, status }: Run): boolean {
  return status === "paused" && spec.scanning?.verifying !== undefined;
}

/** A verifier that ended with no verdict gives `unverified`. */
export async function judgementsOf(store: Store, scan: Run, below: readonly Run[]): Promise<Map<string, Judgement>> {
  const judgements = new Map<string, Judgement>();
  for (const [key, tries] of verifiersAmong(scan, below)) {
    const verifier = currentTry(scan, tries);
    if (!verifier) continue;
    const [judged] = verifier.submission ? await store.journal.all(verifier.id, "finding_judged") : [];
    const reason = hasEnded(verifier) && whyUnfinished("its verifier", verifier);
    if (judged) judgements.set(key, judged.judgement);
    else if (reason) {
      const is_owed = verifier.steps === 0 && verifier.spec.model !== scan.spec.model;
      judgements.set(key, { verdict: "unverified", reason, depends_on: [], is_owed });
    }
  }
  return judgements;
}

/** Verifiers for the most severe `count` findings that are `due` and lack one. */
export async function nextVerifiers(
  attempt: Attempt,
  source: GitSource,
  { plan, below }: { plan: ScanPlan; below: readonly Run[] },
  { findings, due, verification }: { findings: Judged[]; due: Judged[]; verification: Verification },
  count: number,
): Promise<Child[]> {
  const { run, store } = attempt;
  const tries = verifiersAmong(run, below);
  const waiting = due.filter(
    (finding) => needsVerifier(finding, verification) && !currentTry(run, tries.get(keyOf(finding)) ?? []),
  );
  const chosen = waiting.slice(0, count);
  if (chosen.length === 0) return [];
  const checkout = await source.checkout(plan.range.to);
  const around = await surroundingsOf(attempt, checkout, chosen);
  const touched = plan.touched ? await store.blobs.cachedJson<Touched>(plan.touched) : undefined;
  const standing = withVerdicts(findings, verification).filter((each) => stands(each) && !each.duplicate_of);
  const { setup } = source;
  const shown = (path: string): string => path.slice(setup.folder.length);

  const children: Child[] = [];
  for (const [index, finding] of chosen.entries()) {
    const { path, line } = finding;
    const key = keyOf(finding);
    // Two findings must not be merged into each other, so each is offered only those that were taken up before it.
    const later = new Set(waiting.slice(index).filter(isUnannounced).map(keyOf));
    const dismissed = verification.dismissals.filter((each) => each.path === path);
    const earlier = [...dismissed, ...standing.filter((each) => !later.has(keyOf(each)))];
    const others = isUnannounced(finding) ? othersFor(finding, earlier, shown) : [];
    const rows = wholeRows(linesIn(checkout, path), " ").slice(
      Math.max(0, line - 1 - LINES_AROUND),
      line + LINES_AROUND,
    );
    const task = verifierTask(setup, finding, {
      path: shown(path),
      // Masked before a long line is cut, since a piece of a credential might not be recognized.
      code: excerptText({
        ...{ path: shown(path), how: "a part", open: [], dismissed: [] },
        rows: rows.map((row) => ({ ...row, text: attempt.redact(row.text) })),
      }),
      related: relatedText(around?.[index], setup.folder),
      rules: await rulesFor(source, plan.range.to, [path]),
      others: others.length,
      asksCause: touched !== undefined && !isAdded(touched, finding),
    });
    const verifying = {
      related: relatedFiles(around?.[index]),
      others: others.length > 0 ? await store.blobs.put(run.id, JSON.stringify(others)) : undefined,
    };
    const tools = [...(verifying.others ? [otherFindings.name] : []), JUDGE_FINDING];
    const role = { system: VERIFIER, tools, scanning: { open: [], verifying }, model: setup.verify_model };
    children.push({
      name: `verify-${key}.${(tries.get(key)?.length ?? 0) + 1}`,
      title: oneLine(`Verify ${path}:${line}`, 120),
      task: attempt.redact(task),
      spec: await agentSpec(attempt, source, plan, role),
    });
  }
  return children;
}

function isUnannounced({ state, unannounced }: Judged): boolean {
  return state === "new" || unannounced === true;
}

/** Those in its own file come first. A less severe one cannot stand for it. */
function othersFor(finding: FindingData, all: FindingData[], shown: (path: string) => string): OtherFinding[] {
  return all
    .filter((each) => isAtLeast(each, finding.severity) && each.code !== SECRET_CODE)
    .sort((a, b) => Number(b.path === finding.path) - Number(a.path === finding.path))
    .slice(0, MAX_OTHERS)
    .map((each) => ({
      key: keyOf(each),
      text: `${shown(each.path)}, at \`${oneLine(each.code, 80)}\`: ${oneLine(each.message, 300)}`,
    }));
}

function relatedText(around: Surroundings | undefined, folder: string): string {
  const listed = (verb: string, spans: Span[] = []): string[] =>
    spans
      .filter(({ path }) => path.startsWith(folder))
      .slice(0, MAX_RELATED)
      .map(({ id, line }) => `${verb} ${id.slice(folder.length)}, line ${line}`);
  return [...listed("used by", around?.users), ...listed("uses", around?.used)].join("\n");
}
