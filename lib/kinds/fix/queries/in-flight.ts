import { OutlastError, ofKind, type Run } from "#engine";
import { isFromHere } from "../../../store/cluster.js";
import { setupIn } from "../../../store/journal.js";
import type { StoredRuns } from "../../../store/runs.js";
import type { Tables } from "../../../store/schema.js";

/** The store, or a transaction on it. */
type Reader = Tables & { runs: StoredRuns };

/** The fixes in a repository that have not ended, by their finding's fingerprint. */
export async function fixesInFlight(reader: Reader, repository: string): Promise<Map<string, Run>> {
  const fixes = new Map<string, Run>();
  for (const run of await reader.runs.open()) {
    if (run.kind !== "fix" || !isFromHere(reader, run)) continue;
    const setup = await setupIn(reader.db, ofKind(run, "fix"));
    if (setup.repository === repository) fixes.set(setup.finding.fingerprint, run);
  }
  return fixes;
}

/** Throws if a run other than `id` is fixing the finding. */
export async function requireOnlyFix(
  reader: Reader,
  id: string,
  repository: string,
  fingerprint: string,
): Promise<void> {
  const other = (await fixesInFlight(reader, repository)).get(fingerprint);
  if (!other || other.id === id) return;
  const paused = other.status === "paused" ? ", and is paused" : "";
  throw new OutlastError(
    `Run ${other.id} is already fixing this finding${paused}. See it with \`outlast show ${other.id}\`, or end it with \`outlast stop ${other.id}\` and try again.`,
  );
}
