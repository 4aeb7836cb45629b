import { causeText, clip, type NextStep, plainCause } from "#engine";
import { progressOf } from "../../lib/kinds/task/model.js";
import type { Board } from "../../lib/kinds/work/board.js";
import { moveBranch } from "../../lib/system/branches.js";
import { gitAsUser } from "../../lib/system/git-user.js";
import { type Attempt, halt } from "../runtime/attempt.js";
import { mustWait, resumeChild, spawn } from "../runtime/children.js";
import { baseCheck } from "../task/children.js";

const MAX_OUTPUT_LENGTH = 1500;

/** Tries the set-up and the gate at the base, before any model is paid, and then makes the branch. */
export async function open(attempt: Attempt<"work">, { setup }: Board): Promise<NextStep> {
  const { store, run, lineage, environment } = attempt;
  const { children, start } = await spawn(store, run.id, "base", async () => [baseCheck(run, setup)]);
  const [check] = children;
  if (!check || mustWait(lineage, children)) return { next: "wait", start };
  if (check.status !== "completed") {
    if (check.resumed_at >= run.resumed_at) {
      const message = `${causeText(check.why)}\nNo task was started. Fix the cause, or give a new run another --setup or --gate.`;
      return halt(store, run, { status: "failed", why: plainCause(message, run.id) });
    }
    await resumeChild(store, check);
    return { next: "wait" };
  }

  const { repository, branch, base } = setup;
  await moveBranch(gitAsUser(environment.shell), { repository, branch, from: "", to: base }, `begin ${run.id}`);
  const { problem, report = "" } = progressOf(check);
  const red = problem ? report : undefined;
  if (red !== undefined) {
    const text = `The gate is already red at the base, so no task lands until one makes it green:\n${clip(red, MAX_OUTPUT_LENGTH)}`;
    await attempt.notice("red-base", text);
  }
  await store.journal.append(run.id, { type: "work_opened", key: "start", red });
  return { next: "continue" };
}
