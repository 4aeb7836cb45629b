import { causeText } from "#engine";
import type { KindClient } from "../../../client/kind.js";
import { victimsOf } from "../faults.js";
import type { Outcome } from "../model.js";
import { faultsFiredIn, fleetState } from "../queries/state.js";
import { fleetFiles } from "./export.js";
import { resume } from "./resume.js";

export const fleet: KindClient<"fleet"> = {
  async view(store, run) {
    const state = await fleetState(store, run);
    const { agents } = state;
    const { question, strategy, options, seed, faults } = state.setup;
    const stopped: Outcome = { status: "stopped", answer: null, unit: null, detail: { reason: causeText(run.why) } };
    const outcome = run.result?.outcome ?? (run.status === "stopped" || run.status === "limit" ? stopped : null);
    const ids = agents.map(({ id }) => id);
    const faults_fired = await faultsFiredIn(store, run, state);
    return {
      question,
      strategy,
      options,
      outcome,
      agents,
      seed,
      victims: victimsOf(faults, ids),
      faults,
      faults_fired,
    };
  },
  resume,
  exportFiles: fleetFiles,
};
