import { cachedFold } from "../../../store/fold-cache.js";
import { Ledger } from "../ledger.js";

const MAX_LEDGERS = 16;

export const ledgerOf = cachedFold(
  MAX_LEDGERS,
  async ({ journal }, id) => new Ledger(await journal.setupOf({ id, kind: "sweep" })),
);
