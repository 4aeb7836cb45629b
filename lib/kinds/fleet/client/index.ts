import type { KindClient } from "../../../client/kind.js";
import { faultsFiredIn, fleetState } from "../queries/state.js";
import { fleetView } from "../view.js";
import { fleetFiles } from "./export.js";
import { resume } from "./resume.js";

export const fleet: KindClient<"fleet"> = {
  async view(store, run) {
    const state = await fleetState(store, run);
    return fleetView(run, state.setup, state.agents, await faultsFiredIn(store, run, state));
  },
  resume,
  exportFiles: fleetFiles,
};
