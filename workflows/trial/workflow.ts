import type { RunRef } from "#engine";
import type { TrialActivities } from "../../lib/kinds/trial/model.js";
import { activitiesIn, drive, startChildren } from "../drive.js";

/** Makes a folder, starts an agent in it, and runs the hidden tests once the agent's end has woken it. */
export function trial(input: RunRef | null): Promise<void> {
  return drive(input, ({ run }) => activitiesIn<TrialActivities>("long").advanceTrial({ run }).then(startChildren));
}
