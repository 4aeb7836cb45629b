// What came of each finding's latest fix. It belongs to no run, so removing runs leaves it.

import { given } from "#engine";
import type { Tables } from "../../../store/schema.js";
import { isAncestor, mergedInto } from "../../../system/branches.js";
import type { Git } from "../../../system/git.js";
import type { FindingData } from "../../scan/model.js";
import { repositoryKey } from "../../scan/queries/marks.js";
import type { FindingFix, StoredFix } from "../model.js";

/** By fingerprint. */
export async function fixesIn(tables: Tables, repository: string): Promise<Map<string, StoredFix>> {
  const query = tables.db
    .selectFrom("fixes")
    .selectAll()
    .where("repository", "=", repositoryKey(tables.site?.machine, repository));
  return new Map((await query.execute()).map(({ fingerprint, fix }) => [fingerprint, JSON.parse(fix) as StoredFix]));
}

/**
 * A failure never hides the branch of an earlier fix that was proved. One that is cut off for the second time is not
 * taken up again, or a fix too large for a schedule's limits would use them up every night.
 */
export async function saveFix(
  tables: Tables,
  repository: string,
  fingerprint: string,
  stored: StoredFix,
): Promise<void> {
  const earlier = (await fixesIn(tables, repository)).get(fingerprint);
  if (!stored.proved && earlier?.proved) return;
  const next = { ...stored, cut_off: earlier?.cut_off ?? stored.cut_off };
  if (earlier?.proved) {
    const { branch, run, commit, earlier: before = [] } = earlier;
    next.earlier = [...before, { branch, run, commit }].filter((each) => each.run !== stored.run);
  }
  if (stored.cut_off && stored.cut_off !== next.cut_off) {
    next.unfinished = undefined;
    next.cause = `Cut off twice, so it is left for \`outlast fix\`. ${stored.cause}`;
  }
  const fix = JSON.stringify(next);
  await tables.db
    .insertInto("fixes")
    .values({ repository: repositoryKey(tables.site?.machine, repository), fingerprint, fix })
    .onConflict((conflict) => conflict.columns(["repository", "fingerprint"]).doUpdateSet({ fix }))
    .execute();
}

export async function forgetFix(tables: Tables, repository: string, fingerprint: string): Promise<void> {
  const all = tables.db.deleteFrom("fixes").where("repository", "=", repositoryKey(tables.site?.machine, repository));
  await all.where("fingerprint", "=", fingerprint).execute();
}

/** With `git`, a proved fix also says whether it has been merged. */
export async function withFixes<Found extends FindingData>(
  tables: Tables,
  repository: string,
  findings: readonly Found[],
  git?: Git,
): Promise<Array<Found & { fix?: FindingFix }>> {
  const fixes = await fixesIn(tables, repository);
  const withFix = async (finding: Found): Promise<Found & { fix?: FindingFix }> => {
    const stored = fixes.get(finding.fingerprint);
    if (!stored) return finding;
    const { branch, proved, run, cause } = stored;
    const merged = git && (await mergedFix(git, repository, stored));
    return { ...finding, fix: merged ?? { branch, proved, run, ...given({ cause }) } };
  };
  return Promise.all(findings.map(withFix));
}

async function mergedFix(git: Git, repository: string, latest: StoredFix): Promise<FindingFix | undefined> {
  for (const { branch, run, commit } of [latest, ...(latest.earlier ?? [])]) {
    if (!branch || !commit || !latest.commit) continue;
    const merged_into = await mergedInto(git, { repository, branch }, [commit]);
    if (!merged_into) continue;
    // A fix that the latest was built on did not settle the finding.
    if (commit === latest.commit || !(await isAncestor(git, repository, commit, latest.commit)))
      return { branch, proved: true, run, merged_into };
  }
  return undefined;
}
