import { anyLimitReached, hasEnded, isActive, type NextStep } from "#engine";
import { isBusy, startable } from "../../lib/kinds/work/board.js";
import type { WorkActivities } from "../../lib/kinds/work/model.js";
import { loadBoard } from "../../lib/kinds/work/queries/board.js";
import { readEnvironment } from "../../lib/system/handover.js";
import { type Attempt, asActivity, halt, type KindWorker } from "../runtime/attempt.js";
import { type Child, mustWait, resumeChild, spawn } from "../runtime/children.js";
import { conclude } from "./conclude.js";
import { open } from "./open.js";
import { plan, removePlannerWorktree } from "./plan.js";
import { taskRun } from "./task-runs.js";

export const work: KindWorker<"work"> = {
  activities: (dependencies): WorkActivities => ({ advanceWork: asActivity(dependencies, "work", advance) }),
  failsAsWhole: true,
  async cleanUp(store, run) {
    const setup = hasEnded(run) || run.stopping ? await store.journal.setupOf(run) : undefined;
    if (setup?.goal) await removePlannerWorktree(run, setup, readEnvironment(store.home, run.id)?.shell ?? process.env);
  },
};

async function advance(attempt: Attempt<"work">): Promise<NextStep> {
  const { store, run, lineage } = attempt;
  const board = await loadBoard(store, run);
  const { setup, entries, opened, retry } = board;
  if (!opened) return open(attempt, board);
  if (entries.length === 0) return plan(attempt, board);

  const ready = startable(board);
  const limit = ready.length > 0 ? anyLimitReached(lineage, Date.now()) : undefined;
  const starting = limit ? [] : ready;
  const start: NextStep["start"] = [];
  for (const entry of starting) {
    if (entry.run) {
      await resumeChild(store, entry.run, { type: "task_retried", attempts: retry?.attempts ?? setup.max_attempts });
      continue;
    }
    const choose = async (): Promise<Child[]> => [taskRun(run, board, entry)];
    // Whoever steers a task also wakes this run.
    const made = await spawn(
      store,
      run.id,
      `task ${entry.definition.id}`,
      choose,
      (now) => now.steerings === run.steerings,
    );
    start.push(...made.start);
  }
  if (starting.length > 0 || entries.some(isBusy)) return { next: "wait", start };

  const children = entries.flatMap((entry) => entry.run ?? []);
  if (limit && !children.some(isActive)) return halt(store, run, limit);
  return mustWait(lineage, children) ? { next: "wait" } : conclude(attempt, board);
}
