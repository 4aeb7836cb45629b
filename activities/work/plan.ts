// With --goal, a read-only planner proposes the tasks, and a person approves the list.
import {
  ACCEPT_TASKS,
  causeText,
  type NextStep,
  plainCause,
  type Run,
  type TurnSpec,
  UsageError,
  type Variables,
} from "#engine";
import type { Board } from "../../lib/kinds/work/board.js";
import { PLANNER, type WorkSetup } from "../../lib/kinds/work/model.js";
import { plannerPrompt, previewOf, readPlan } from "../../lib/kinds/work/plan.js";
import type { TaskDefinition } from "../../lib/kinds/work/tasks.js";
import { hashOf } from "../../lib/store/blobs.js";
import { type Attempt, halt, isUninterrupted } from "../runtime/attempt.js";
import { mustWait, resumeChild, spawn } from "../runtime/children.js";
import { specIn } from "../task/children.js";
import { worktreeOf } from "../task/step.js";

/** Of unreadable plans in a row. */
const MAX_TRIES = 3;

/** Each round is one turn of the planner. A refusal with a note, or a plan that cannot be read, begins another. */
export async function plan(attempt: Attempt<"work">, { setup }: Board): Promise<NextStep> {
  const { store, run, lineage } = attempt;
  let task = plannerPrompt(String(setup.goal), setup.gate);
  let follows: string | undefined;
  let unreadable = 0;
  const fail = (message: string): Promise<NextStep> =>
    halt(store, run, { status: "failed", why: plainCause(message, run.id) });
  const spec = plannerSpec(run, setup);
  const worktree = worktreeOf({ spec }, setup, attempt.environment.shell);
  await worktree.locked(async () => {
    const isWhole = worktree.gitDir() && (await store.journal.find(run.id, "spawned", "plan 1"));
    if (!isWhole) await worktree.create(setup.base, setup.base);
  }, attempt.signal);
  for (let round = 1; ; round++) {
    const child = { name: `${PLANNER}${round}`, title: "Plan the tasks", task, spec, follows };
    const { children, start } = await spawn(store, run.id, `plan ${round}`, async () => [child]);
    const [planner] = children;
    if (!planner || mustWait(lineage, children)) return { next: "wait", start };
    if (planner.status !== "completed") {
      if (planner.resumed_at >= run.resumed_at) return fail(`The planner did not finish: ${causeText(planner.why)}`);
      await resumeChild(store, planner);
      return { next: "wait" };
    }
    follows = planner.id;

    const tasks = tasksOf(planner);
    if (typeof tasks === "string") {
      if (++unreadable >= MAX_TRIES && planner.updated_at >= run.resumed_at)
        return fail(`The planner gave no list of tasks: ${tasks}`);
      task = `That list cannot be used: ${tasks}\nGive the whole list again, as JSON in a code block.`;
      continue;
    }
    unreadable = 0;
    const call = `plan-${round}`;
    const preview = previewOf(tasks);
    const digest = hashOf(preview).slice(0, 16);
    const decision = await store.journal.find(run.id, "approval_decided", call, digest);
    if (!decision) {
      const request = {
        type: "approval_requested",
        call,
        tool: ACCEPT_TASKS,
        args: { tasks },
        preview,
        digest,
      } as const;
      await store.journal.decide(run.id, (now) =>
        isUninterrupted(now, run) && !now.approval && now.status_changes === run.status_changes ? [request] : [],
      );
      return { next: "wait" };
    }
    if (decision.approved) {
      await removePlannerWorktree(run, setup, attempt.environment.shell);
      await store.journal.append(run.id, { type: "tasks_added", key: "after 0", tasks });
      return { next: "continue" };
    }
    if (!decision.note && decision.at >= run.resumed_at)
      return fail("The list of tasks was refused, so nothing was started.");
    task = `The user refused that list.${decision.note ? ` They said: ${decision.note}` : ""}\nGive a new one, whole, as JSON in a code block.`;
  }
}

/** It reads the base, which the user's checkout may not be at. */
function plannerSpec(run: Run, setup: WorkSetup): TurnSpec {
  return { ...specIn(run, { ...setup, setup: undefined }, PLANNER), read_only: true, faults: undefined };
}

export async function removePlannerWorktree(run: Run, setup: WorkSetup, env: Variables): Promise<void> {
  const worktree = worktreeOf({ spec: plannerSpec(run, setup) }, setup, env);
  if (worktree.hasTraces()) await worktree.locked(() => worktree.remove());
}

/** Or what is wrong with them. */
function tasksOf(planner: Run): TaskDefinition[] | string {
  try {
    return readPlan(planner.answer ?? "");
  } catch (error) {
    if (error instanceof UsageError) return error.message;
    throw error;
  }
}
