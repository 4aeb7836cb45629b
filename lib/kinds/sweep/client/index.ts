import { UsageError } from "#engine";
import type { KindClient } from "../../../client/kind.js";
import { hasModelSettings } from "../../../client/model-settings.js";
import { ledgerOf } from "../queries/ledger.js";

export const sweep: KindClient<"sweep"> = {
  // The files that coding trials changed were in folders of their own, which are gone.
  view: async (store, run) => ({ ...(await ledgerOf(store, run)).view(), files_changed: [] }),
  adviceInPlaceOf: (verb, { id }) =>
    `Run ${id} is a sweep, which changes none of your files, so there is nothing to ${verb}.`,
  async resume(_session, { id }, options) {
    if (hasModelSettings(options))
      throw new UsageError(`Run ${id} is a sweep, whose trials must all have the same settings. Start another.`);
    return {};
  },
  hasManyChildren: true,
};
