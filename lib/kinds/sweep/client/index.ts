import type { KindClient } from "../../../client/kind.js";
import { ledgerOf } from "../queries/ledger.js";

export const sweep: KindClient<"sweep"> = {
  view: async (store, run) => (await ledgerOf(store, run)).view(),
  hasManyChildren: true,
};
