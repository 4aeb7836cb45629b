import type { Store } from "../../../store/store.js";
import { type Dismissal, findingData, questionOf, type ScanSetup, type Tracked } from "../model.js";
import { marksIn } from "./marks.js";

export interface StoredFinding {
  setup: ScanSetup;
  finding: Tracked;
}

/** Those of the repository's marks, and then those of its scans with `since`, which keep theirs only in their runs. */
export async function allFindings(store: Store, repository: string): Promise<StoredFinding[]> {
  const all = (await marksIn(store).in(repository)).flatMap(({ setup, findings }) =>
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
