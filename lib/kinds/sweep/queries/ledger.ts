import { keptFolded } from "../../../store/recent.js";
import { Ledger } from "../ledger.js";

const MOST_LEDGERS = 16;

export const ledgerOf = keptFolded(
  MOST_LEDGERS,
  async ({ journal }, id) => new Ledger(await journal.setupOf({ id, kind: "sweep" })),
);
