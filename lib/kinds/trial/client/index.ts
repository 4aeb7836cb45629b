import type { KindClient } from "../../../client/kind.js";

export const trial: KindClient<"trial"> = {
  resumesChildren: true,
  adviceInPlaceOf: (verb, { id }) =>
    `Run ${id} works in a folder that is removed once it is scored, so there is nothing to ${verb}. \`outlast diff ${id}\` shows what its agent changed.`,
};
