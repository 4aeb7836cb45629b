import {
  ACTIVE,
  HaltError,
  hasEnded,
  isActive,
  messageOf,
  type NextStep,
  ofKind,
  type Run,
  timeLimitReached,
} from "#engine";
import { type Phase, progressOf, type TaskActivities, type TaskProgress } from "../../lib/kinds/task/model.js";
import type { Store } from "../../lib/store/store.js";
import { readEnvironment } from "../../lib/system/handover.js";
import { type Attempt, asActivity, halt, type KindWorker } from "../runtime/attempt.js";
import { waitForStops } from "../runtime/children.js";
import { brief, save, saveWork, takeTurn } from "./agent.js";
import { split, stage, trial } from "./proof.js";
import { gate, isOnBranch, LANDED, land, queue, rebase, wakeHead } from "./queue.js";
import { failing, type PhaseResult, type Step, worktreeOf, writeMove } from "./step.js";
import { checkOut, clean, close, removeWorktree, setUp, withNewWorktree } from "./workspace.js";

const PHASES: Record<Phase, (step: Step) => Promise<PhaseResult>> = {
  checkout: checkOut,
  setup: setUp,
  brief,
  agent: takeTurn,
  save,
  clean,
  queue,
  rebase,
  gate,
  split,
  stage,
  trial,
  land,
  close,
};

export const task: KindWorker<"task"> = {
  activities: (dependencies): TaskActivities => ({ advanceTask: asActivity(dependencies, "task", advance) }),
  async cleanUp(store, run) {
    if (run.stopping) await saveAndRemoveWorktree(store, run);
    else if (hasEnded(run)) await removeLock(store, run);
    if (run.status !== "running" || run.stopping) await wakeHead(store, run);
  },
};

/** Takes one phase after another until the task must wait. */
async function advance(first: Attempt<"task">): Promise<NextStep> {
  const { store, environment, signal } = first;
  const setup = await store.journal.setupOf(first.run);
  const worktree = worktreeOf(first.run, setup, environment.shell);
  let wasQueued = false;
  for (;;) {
    signal.throwIfAborted();
    const lineage = await store.runs.lineage(first.run.id);
    const run = ofKind(lineage[0], "task");
    if (!isActive(run) || run.stopping) return { next: "halted" };
    const progress = progressOf(run);
    if (wasQueued && !progress.queued_at) await wakeHead(store, run);
    wasQueued = Boolean(progress.queued_at);
    const late = timeLimitReached(lineage, Date.now());
    // Work that has passed is not left one step short of its branch.
    if (late && !["land", "close"].includes(progress.phase)) return halt(store, run, late);

    const step = { attempt: { ...first, run, lineage }, setup, progress, worktree };
    const isLost = !["checkout", "land", "close"].includes(progress.phase) && !worktree.gitDir();
    const result = isLost ? { changes: withNewWorktree(setup, progress) } : await takePhase(step);
    if (!("next" in result)) await writeMove(store, run, result);
    else if (result.next !== "continue") return result;
  }
}

/** A phase that fails the task, as when its gate cannot be started, still has the worktree removed. */
async function takePhase(step: Step): Promise<PhaseResult> {
  const { setup, progress } = step;
  try {
    return await PHASES[progress.phase](step);
  } catch (error) {
    if (!(error instanceof HaltError && error.halt.status === "failed" && error.halt.why)) throw error;
    const { after_setup = progress.after_setup } = withNewWorktree(setup, progress);
    return { changes: failing(error.halt.why, after_setup) };
  }
}

/** The worker may have died between the task's last write and the release that removes its lock. */
async function removeLock(store: Store, run: Run<"task">): Promise<void> {
  const worktree = worktreeOf(run, await store.journal.setupOf(run), {});
  if (worktree.hasTraces()) await worktree.locked(async () => {});
}

/** Saves the work of a task that is being stopped, and removes its worktree. If that fails, the worktree stays. */
async function saveAndRemoveWorktree(store: Store, seen: Run<"task">): Promise<void> {
  // A stopped turn still records what its last call wrote.
  await waitForStops(store, seen, ACTIVE);
  const setup = await store.journal.setupOf(seen);
  const worktree = worktreeOf(seen, setup, readEnvironment(store.home, seen.id)?.shell ?? process.env);
  const work = async (): Promise<void> => {
    const run = await store.runs.get(seen.id);
    const progress = progressOf(run);
    const { phase, commit } = progress;
    const hasWorked = (phase === "save" || phase === "agent") && worktree.gitDir() !== undefined;
    const changes: Partial<TaskProgress> =
      progress.landed || (phase === "land" && (await isOnBranch(worktree, setup.branch, String(commit))))
        ? LANDED
        : {
            ...(hasWorked && (await saveWork(store, run, { setup, progress, worktree }))),
            ...withNewWorktree(setup, progress),
          };
    await writeMove(store, run, { changes });
    await removeWorktree(store, await store.runs.get(run.id), worktree);
  };
  await worktree.locked(work).catch((error: unknown) => {
    const text = `The worktree ${worktree.path} was kept: ${messageOf(error)}`;
    return store.journal.append(seen.id, { type: "notice", topic: "worktree", text });
  });
}
