import type { RunRef } from "#engine";
import type { WorkActivities } from "../../lib/kinds/work/model.js";
import { drive, localActivities, startChildren } from "../drive.js";

const { advanceWork } = localActivities<WorkActivities>();

/** Starts each task once it is ready and a slot is free. A task wakes it by ending, or by waiting for a person. */
export function work(input: RunRef | null): Promise<void> {
  return drive(input, ({ run }) => advanceWork({ run }).then(startChildren));
}
