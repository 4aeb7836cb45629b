import type { RunRef } from "#engine";
import type { BeatActivities, Fire } from "../../lib/kinds/schedule/model.js";
import { activitiesIn, drive, localActivities, startChildren } from "../drive.js";

const { openBeat } = localActivities<BeatActivities>();

/** One fire of a schedule. Temporal's Schedule starts it with no run, and it ends at once if the store has none due. */
export async function beat(input: Fire | RunRef | null): Promise<void> {
  const opened = input && "schedule" in input ? await openBeat(input) : input;
  const { advanceBeat } = activitiesIn<BeatActivities>("write");
  if (opened) await drive(opened, ({ run }) => advanceBeat({ run }).then(startChildren));
}
