import type { KindClient } from "../../../client/kind.js";

export const beat: KindClient<"beat"> = {
  view: async ({ journal }, run) => ({ schedule_kind: (await journal.setupOf(run)).task.kind }),
  neverResumed: "belongs to a schedule. Begin another beat with `outlast schedule trigger NAME`.",
};
