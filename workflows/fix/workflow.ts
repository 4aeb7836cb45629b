import type { RunRef } from "#engine";
import type { FixActivities } from "../../lib/kinds/fix/model.js";
import { drive, localActivities, startChildren } from "../drive.js";

const { advanceFix } = localActivities<FixActivities>();

/** Starts the check of the base, and then the task. Each wakes it by ending. */
export function fix(input: RunRef | null): Promise<void> {
  return drive(input, ({ run }) => advanceFix({ run }).then(startChildren));
}
