import { given, hasEnded, isActive, isWithin, OutlastError, type Run, type RunEvent } from "#engine";
import { notSentError } from "../../../client/begin.js";
import type { CommitRange, KindClient } from "../../../client/kind.js";
import { parseMaxIter } from "../../pattern/client/terms.js";
import { progressOf, type TaskProgress, type TaskTerms } from "../model.js";

export const task: KindClient<"task"> = {
  // A message goes to the turn at work, or else to the task, which lands only after an attempt has read it.
  async recipient({ runs }, run, setup) {
    const { phase, landed } = progressOf(run);
    if (setup.text === undefined) return undefined;
    if (landed || phase === "land" || run.stopping) throw notSentError(run.id);
    const turn = await runs.find(`${run.id}/${run.children}`);
    const carriesOn = turn && !turn.stopping && turn.status !== "completed" && !(hasEnded(turn) && turn.gave_up);
    return carriesOn ? turn : run;
  },
  async resume(session, seen, options) {
    if (progressOf(seen).landed && hasEnded(seen))
      throw new OutlastError(`Task ${seen.id} has landed, so there is nothing to resume.`);
    const setup = await (await session.store()).journal.setupOf(seen);
    const maxIter = parseMaxIter(options);
    return {
      takes: ["maxIter"],
      own: (run) =>
        maxIter || hasEnded(run) ? [{ type: "task_retried", attempts: maxIter ?? setup.max_attempts }] : [],
      above: eventsToCarryOn,
    };
  },
  async commits({ journal }, run) {
    const repository = String(run.spec.workspace?.repository);
    const { base } = await journal.setupOf(run);
    return commitsOf({ repository, base }, progressOf(run));
  },
  resumesChildren: true,
  passDown: (_, changes) => given({ ...changes, limits: undefined }),
};

/** What its parent needs when one of its tasks is resumed, so that the tasks after that one start. */
export function eventsToCarryOn(parent: Run): RunEvent[] {
  if (isActive(parent) && !parent.stopping) return [];
  if (parent.why?.code === "goal_missed" || parent.why?.code === "child_paused")
    return [{ type: "resumed", limits: {} }];
  throw new OutlastError(`Run ${parent.id} has halted as a whole. Carry on with \`outlast resume ${parent.id}\`.`);
}

/** The files that the tasks under a run have changed, each in a worktree of its own. */
export function namesInRepository({ files_changed }: Run, worktrees: string): string[] {
  const shown = (path: string): string =>
    isWithin(worktrees, path) ? path.slice(worktrees.length).replace(/^\/[^/]*\//, "") : path;
  return [...new Set(files_changed.map(shown))];
}

/** A task's work so far. */
export function commitsOf(
  { repository, base }: Pick<TaskTerms, "repository" | "base">,
  { commit }: TaskProgress,
): CommitRange {
  return commit ? { repository, from: `${commit}^`, to: commit } : { repository, from: base, to: base };
}
