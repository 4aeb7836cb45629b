import { keptFolded } from "../../../store/recent.js";
import { Ledger } from "../ledger.js";
import type { SweepSetup } from "../model.js";

const MOST_LEDGERS = 16;

export const ledgerOf = keptFolded(
  MOST_LEDGERS,
  async ({ journal }, id) => new Ledger(await journal.setupOf<SweepSetup>(id)),
);
