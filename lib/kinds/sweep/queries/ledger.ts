import { cachedFold } from "../../../store/fold-cache.js";
import { Ledger } from "../ledger.js";

const MOST_LEDGERS = 16;

export const ledgerOf = cachedFold(
  MOST_LEDGERS,
  async ({ journal }, id) => new Ledger(await journal.setupOf({ id, kind: "sweep" })),
);
