import type { KindClient } from "../../../client/kind.js";

export const beat: KindClient<"beat"> = {
  neverResumed: "belongs to a schedule. Begin another beat with `outlast schedule trigger NAME`.",
};
