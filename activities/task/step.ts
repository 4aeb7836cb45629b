// What every phase of a task is given, and how it ends.
import { type Cause, firstFew, isWithin, type NextStep, oneLine, plural, type Run, type Variables } from "#engine";
import { type Problem, progressOf, type TaskProgress, type TaskSetup } from "../../lib/kinds/task/model.js";
import { nextSubject } from "../../lib/kinds/task/trials.js";
import type { Store } from "../../lib/store/store.js";
import { TaskWorktree } from "../../lib/system/task-worktree.js";
import type { Attempt } from "../runtime/attempt.js";

export interface Step {
  attempt: Attempt<"task">;
  setup: TaskSetup;
  progress: TaskProgress;
  worktree: TaskWorktree;
}

/** A step's outcome, which is journaled. With no changes, the same phase is taken again. */
export interface Move {
  changes: Partial<TaskProgress>;
  evidence?: string;
}

export type PhaseResult = Move | NextStep;

export const CONTINUE: NextStep = { next: "continue" };
export const OUT_OF_QUEUE = { queued_at: null } as const;

export function worktreeOf(
  { spec }: Pick<Run, "spec">,
  { lacks_lfs }: Pick<TaskSetup, "lacks_lfs">,
  env: Variables,
): TaskWorktree {
  const { path = "", repository = "" } = spec.workspace ?? {};
  const roots = spec.roots.filter((root) => isWithin(path, root));
  return new TaskWorktree(path, repository, roots, env, lacks_lfs);
}

export async function writeMove(store: Store, run: Run, move: Move): Promise<void> {
  const key = String(progressOf(run).step);
  await store.journal.decide(run.id, (now) =>
    progressOf(now).step === progressOf(run).step ? [{ type: "task_moved", key, ...move }] : [],
  );
}

/** Runs work that changes the worktree, unless another attempt has taken this step, and journals its move before any other can. */
export function exclusively(
  { attempt, progress, worktree }: Step,
  work: () => Promise<PhaseResult>,
): Promise<NextStep> {
  const { store, run, signal } = attempt;
  return worktree.locked(async () => {
    const now = await store.runs.get(run.id);
    if (progressOf(now).step !== progress.step || now.stopping) return CONTINUE;
    const result = await work();
    if ("next" in result) return result;
    await writeMove(store, run, result);
    return CONTINUE;
  }, signal);
}

export function failing(failure: Cause, after_setup: TaskProgress["after_setup"]): Partial<TaskProgress> {
  return { ...OUT_OF_QUEUE, phase: "close", failure, after_setup };
}

/** Sends the problem back to the agent, or fails the task if it has had its attempts. */
export function sendBack(
  { attempt, setup, progress }: Step,
  problem: Problem,
  evidence: string,
  changes: Partial<TaskProgress> = {},
): Move {
  const { attempts, max_attempts = setup.max_attempts } = { ...progress, ...changes };
  // An agent that twice changes nothing means it.
  const isRepeated = problem.code === "unchanged" && progress.problem?.code === "unchanged";
  if (attempts < max_attempts && !isRepeated)
    return { changes: { ...changes, ...OUT_OF_QUEUE, phase: "brief", problem }, evidence };

  const message = `Not ${setup.finding ? "proved" : "landed"} after ${plural(attempts, "attempt")}. ${problem.summary}`;
  const failure: Cause = { code: "goal_missed", message, advice: "hint", resume: attempt.run.id };
  // After a resume these may pass as they are, on a newer tip or with a person's consent.
  const next = ["red", "weakened", "setup"].includes(problem.code) ? "clean" : "brief";
  return { changes: { ...changes, ...failing(failure, next), problem }, evidence };
}

export function sendBackRed(step: Step, output: string): Move {
  const end = oneLine(output.slice(-300), 300);
  return sendBack(step, { code: "red", summary: `The gate is red: ${output.length > 300 ? "…" : ""}${end}` }, output);
}

/** Moves on to landing, unless a message is unread. In one transaction, so that a message is either read or refused. */
export async function readyToLand(
  { attempt: { store, run }, progress }: Step,
  more: Move["changes"],
): Promise<NextStep> {
  await store.journal.decide(run.id, (now) => {
    const problem = { code: "message", summary: "The user sent a message." } as const;
    const isUnread = now.unread > progress.messages[1];
    const changes = isUnread
      ? ({ ...OUT_OF_QUEUE, phase: "brief", problem } as const)
      : ({ ...more, phase: "land" } as const);
    return [{ type: "task_moved", key: String(progress.step), changes }];
  });
  return CONTINUE;
}

/** The commit whose files the worktree holds, or is being set up with. */
export function commitUnderTest({ after_setup, trials, commit, onto }: TaskProgress): string {
  const subject = after_setup === "trial" && trials ? nextSubject(trials) : undefined;
  return String({ base: onto, tests: trials?.tests, fix: commit ?? onto }[subject ?? "fix"]);
}

export function listOf(names: readonly string[]): string {
  return firstFew(names, 10, ", ");
}
