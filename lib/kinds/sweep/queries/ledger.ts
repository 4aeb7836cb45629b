import { OutlastError, type Run } from "#engine";
import { cachedFold } from "../../../store/fold-cache.js";
import type { Store } from "../../../store/store.js";
import { Ledger } from "../ledger.js";

const MAX_LEDGERS = 16;

export const ledgerOf = cachedFold(
  MAX_LEDGERS,
  async ({ journal }, id) => new Ledger(await journal.setupOf({ id, kind: "sweep" })),
);

/** The sweep whose answers `rescore` scores. A later run may have taken its id. */
export async function rescoredBy({ runs }: Store, rescore: Run, id: string): Promise<Run> {
  const source = await runs.find(id);
  if (source?.kind === "sweep" && source.created_at <= rescore.created_at) return source;
  throw new OutlastError(`Sweep ${id} has been removed, and its answers with it.`);
}
