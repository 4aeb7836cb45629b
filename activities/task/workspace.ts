// The phases that make, clean and remove a task's worktree.
import { clip, type NextStep, oneLine, plainCause, type Run } from "#engine";
import { progressOf, savedWorkRef, type TaskProgress, type TaskSetup } from "../../lib/kinds/task/model.js";
import type { Store } from "../../lib/store/store.js";
import { requireTip } from "../../lib/system/branches.js";
import { gitAsUser } from "../../lib/system/git-user.js";
import type { TaskWorktree } from "../../lib/system/task-worktree.js";
import { copyIncluded } from "../../lib/system/worktree-include.js";
import { isUninterrupted } from "../runtime/attempt.js";
import { runSetup } from "../runtime/setup.js";
import { isSetupStale, removeInventory, removeStrays, takeInventory, wipeForSetup } from "./inventory.js";
import { setupFailedInTrial } from "./proof.js";
import {
  commitUnderTest,
  exclusively,
  failing,
  listOf,
  type Move,
  OUT_OF_QUEUE,
  type PhaseResult,
  type Step,
  sendBack,
} from "./step.js";

const MAX_CAUSE_LENGTH = 2000;

/** At the branch's tip, or with the work that it had when it failed or was stopped. */
export function checkOut(step: Step): Promise<NextStep> {
  const { setup, progress, worktree } = step;
  return exclusively(step, async () => {
    const tip = (): Promise<string> => requireTip(gitAsUser(worktree.env), worktree.repository, setup.branch);
    const isAtBase = setup.text === undefined || setup.finding;
    const onto = isAtBase ? setup.base : (progress.commit && progress.onto) || (await tip());
    removeInventory(worktree);
    await worktree.create(progress.commit ?? onto, onto);
    await copyIncluded(worktree.repository, worktree.path, worktree.env);
    return { changes: { phase: "setup", onto } };
  });
}

export async function setUp(step: Step): Promise<NextStep> {
  const { attempt, progress, worktree } = step;
  const { ok, output } = await runSetup(attempt, String(progress.step));
  return exclusively(step, async (): Promise<Move> => {
    const included = await copyIncluded(worktree.repository, worktree.path, worktree.env);
    const command = attempt.run.spec.workspace?.setup?.command;
    if (command || included.length > 0)
      await takeInventory(worktree, ok ? commitUnderTest(progress) : undefined, included, command);
    // The agent is about to hear of another problem, which may be the cause of this one.
    const isForAgent = progress.commit !== undefined && ["brief", "agent", "save"].includes(progress.after_setup);
    if (ok || isForAgent) return { changes: { phase: progress.after_setup } };
    if (progress.after_setup === "trial") return setupFailedInTrial(step, output);
    if (progress.commit)
      return sendBack(
        step,
        { code: "setup", summary: `The set-up fails with its changes: ${oneLine(output, 300)}` },
        output,
      );
    return {
      changes: failing(
        plainCause(`The set-up failed: ${command}\n${clip(output, MAX_CAUSE_LENGTH)}`),
        progress.after_setup,
      ),
    };
  });
}

/** Leaves the commit's files and what set-up makes of them, so that the gate tests what will land and nothing else. */
export function clean(step: Step): Promise<NextStep> {
  const { setup, progress, worktree } = step;
  return exclusively(step, async () => {
    await worktree.checkOut(String(progress.commit ?? progress.onto));
    const left_out = listOf(await removeStrays(worktree)) || null;
    return { changes: { ...(await cleanFor(step, setup.finding ? "rebase" : "queue")).changes, left_out } };
  });
}

/** Moves on to `next`, by way of a new set-up in a wiped worktree if the last one is stale. */
export async function cleanFor(
  { progress, worktree }: Step,
  next: "queue" | "rebase" | "gate" | "brief",
): Promise<Move> {
  const commit = progress.commit ?? String(progress.onto);
  if (!(await isSetupStale(worktree, commit, next === "gate"))) return { changes: { phase: next } };
  await wipeForSetup(worktree, commit);
  return { changes: { phase: "setup", after_setup: next } };
}

/** How a task goes on once its worktree is gone. Its work is as it was last saved. */
export function withNewWorktree({ text }: TaskSetup, { phase, after_setup }: TaskProgress): Partial<TaskProgress> {
  const again = phase === "checkout" || phase === "setup" || phase === "close" ? after_setup : phase;
  const isKept = ["brief", "agent", "save"].includes(again) || text === undefined;
  return { ...OUT_OF_QUEUE, phase: "checkout", after_setup: isKept ? again : "clean", failure: null };
}

export async function removeWorktree(store: Store, run: Run, worktree: TaskWorktree): Promise<void> {
  const stash = worktree.stash();
  if (stash) {
    const ref = `${savedWorkRef(run.id)}+stash`;
    await worktree.git(["update-ref", "--create-reflog", ref, stash]);
    const text = `The agent of ${run.id} left a stash. Take it with \`git stash apply ${ref}\`.`;
    await store.journal.append(run.id, { type: "notice", topic: `stash:${stash}`, text });
  }
  await worktree.remove();
  removeInventory(worktree);
  if (progressOf(run).landed)
    await gitAsUser(worktree.env)(worktree.repository, ["update-ref", "-d", savedWorkRef(run.id)]);
}

/** Removes the worktree and ends the run. If it is resumed, it begins with a new one. */
export function close(step: Step): Promise<PhaseResult> {
  const { attempt, progress, worktree } = step;
  const { store, run } = attempt;
  return exclusively(step, async () => {
    await removeWorktree(store, run, worktree);
    const { failure, report } = progress;
    const moved = {
      type: "task_moved",
      key: String(progress.step),
      changes: { phase: "checkout", failure: null },
    } as const;
    await store.journal.decide(run.id, (now) => {
      if (!isUninterrupted(now, run)) return [];
      if (!failure) return [{ type: "halted", status: "completed", answer: report }];
      return [moved, { type: "halted", status: "failed", why: failure, blocked: true }];
    });
    return { next: "halted" };
  });
}
