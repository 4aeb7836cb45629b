import type { RunRef } from "#engine";
import type { TaskActivities } from "../../lib/kinds/task/model.js";
import { activitiesIn, drive, startChildren } from "../drive.js";

/** Takes one task from a new worktree to its branch. The end of each of its turns wakes it, and so does the merge queue. */
export function task(input: RunRef | null): Promise<void> {
  return drive(input, ({ run }) => activitiesIn<TaskActivities>("long").advanceTask({ run }).then(startChildren));
}
