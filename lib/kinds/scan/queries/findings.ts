import { isActive, type Run } from "#engine";
import { isFromHere } from "../../../store/cluster.js";
import type { Store } from "../../../store/store.js";
import { type Dismissal, findingData, questionOf, type ScanPayloads, type ScanSetup, type Tracked } from "../model.js";
import { type Mark, marksIn } from "./marks.js";

export interface StoredFinding {
  setup: ScanSetup;
  finding: Tracked;
}

/** What a scan has found, while it is at work on its fixes and so has yet to announce or store that. */
export async function foundSoFar({ journal }: Store, scan: Run): Promise<ScanPayloads["scan_reviewed"] | undefined> {
  return isActive(scan) ? journal.find(scan.id, "scan_reviewed", scan.resumed_at) : undefined;
}

/** The marks that this machine's scans will leave once their fixes have ended. */
export async function comingMarks(store: Store): Promise<Mark[]> {
  const marks: Mark[] = [];
  for (const run of await store.runs.active()) {
    if (run.kind !== "scan" || !isFromHere(store, run)) continue;
    const [found, setup] = [await foundSoFar(store, run), await store.journal.setupOf(run)];
    if (found && !setup.since) marks.push({ setup, commit: found.commit, findings: found.tracked });
  }
  return marks;
}

/** Those of the repository's marks, and then those of its scans with `since`, which keep theirs only in their runs. */
export async function allFindings(store: Store, repository: string): Promise<StoredFinding[]> {
  const all = (await marksIn(store).in(repository, await comingMarks(store))).flatMap(({ setup, findings }) =>
    findings.map((finding) => ({ setup, finding })),
  );
  for (const run of await store.runs.list()) {
    if (run.kind !== "scan") continue;
    const setup = await store.journal.setupOf(run);
    const { findings = [] } = run.result ?? {};
    if (setup.since && setup.repository === repository) all.push(...findings.map((finding) => ({ setup, finding })));
  }
  return all;
}

export function dismissalOf({ setup, finding }: StoredFinding): Dismissal {
  return { ...findingData(finding), question: questionOf(setup) };
}

/** By fingerprint. Format 1 stored nothing but that, so the rest is taken from the finding, if that is still stored. */
export async function dismissalsIn(store: Store, repository: string): Promise<Map<string, Dismissal | undefined>> {
  const dismissed = await marksIn(store).dismissed(repository);
  if ([...dismissed.values()].every(Boolean)) return dismissed;
  for (const stored of await allFindings(store, repository)) {
    const { fingerprint } = stored.finding;
    if (dismissed.has(fingerprint) && !dismissed.get(fingerprint)) dismissed.set(fingerprint, dismissalOf(stored));
  }
  return dismissed;
}
