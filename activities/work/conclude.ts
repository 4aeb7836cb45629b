import { ACTIVE, type Cause, firstFew, type NextStep, plural } from "#engine";
import { mergeAdvice } from "../../lib/kinds/task/model.js";
import { type Board, taskView, workView } from "../../lib/kinds/work/board.js";
import { describeBranch } from "../../lib/kinds/work/description.js";
import type { TaskView } from "../../lib/kinds/work/model.js";
import { openPullRequest } from "../../lib/system/pull-request.js";
import { type Attempt, isUninterrupted } from "../runtime/attempt.js";

const MAX_NAMED = 10;

/** Ends the run, once no task is at work and none can start. */
export async function conclude(attempt: Attempt<"work">, board: Board): Promise<NextStep> {
  const { store, run } = attempt;
  const { branch } = board.setup;
  const tasks = board.entries.map(taskView);
  const landed = tasks.filter(({ state }) => state === "landed");
  const failed = tasks.filter(({ state }) => state === "failed").map(({ id }) => id);
  const skipped = tasks.length - landed.length - failed.length;
  const pull_request = landed.length > 0 ? await pullRequest(attempt, board, tasks) : undefined;

  const next = pull_request ? `The pull request is ${pull_request}` : mergeAdvice(run.id);
  const answer =
    landed.length > 0
      ? `${landed.length} of ${plural(tasks.length, "task")} landed on ${branch}. ${next}`
      : "No task landed.";
  const names = firstFew(failed, MAX_NAMED, ", ");
  const message = `${plural(failed.length, "task")} failed: ${names}.${skipped > 0 ? ` ${skipped} more could not start.` : ""}`;
  const why: Cause | undefined = failed.length > 0 ? { code: "goal_missed", message, resume: run.id } : undefined;
  const result = { ...workView(board), pull_request: pull_request ?? null };
  await store.journal.inTree({ run: run.id }, async (writer) => {
    const now = await writer.runs.get(run.id);
    // A task may have been resumed by itself since the board was read.
    if (isUninterrupted(now, run) && now.steerings === run.steerings && !(await writer.runs.hasBelow(run.id, ACTIVE)))
      await writer.append(now, { type: "halted", status: why ? "failed" : "completed", why, answer, result });
  });
  return { next: "halted" };
}

async function pullRequest(
  { run, environment, signal }: Attempt<"work">,
  { setup }: Board,
  tasks: TaskView[],
): Promise<string | undefined> {
  const { pull_request, repository, branch } = setup;
  if (!pull_request) return undefined;
  const { title, body } = describeBranch(run.title, setup, tasks);
  return openPullRequest({ repository, branch, base: pull_request.base, title, body, env: environment.shell, signal });
}
