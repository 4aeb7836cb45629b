import { UsageError } from "#engine";
import type { KindClient } from "../../../client/kind.js";
import { hasModelSettings } from "../../../client/model-settings.js";
import { ledgerOf } from "../queries/ledger.js";

export const sweep: KindClient<"sweep"> = {
  view: async (store, run) => (await ledgerOf(store, run)).view(),
  async resume(_session, { id }, options) {
    if (hasModelSettings(options))
      throw new UsageError(`Run ${id} is a sweep, whose trials must all have the same settings. Start another.`);
    return {};
  },
  hasManyChildren: true,
};
