import { given, hasEnded, OutlastError, ofKind, type Run } from "#engine";
import type { KindClient } from "../../../client/kind.js";
import type { Store } from "../../../store/store.js";
import { mergedInto, tipOf } from "../../../system/branches.js";
import { parseMaxIter } from "../../pattern/client/terms.js";
import { commitsOf, namesInRepository, task } from "../../task/client/index.js";
import { freeBranches } from "../../task/client/repository.js";
import { progressOf, type TaskProgress } from "../../task/model.js";
import { FIX_TASK, fixView, proofText } from "../model.js";
import { requireOnlyFix } from "../queries/in-flight.js";

export const fix: KindClient<"fix"> = {
  async view({ journal, runs }, run) {
    const setup = await journal.setupOf(run);
    const own = await runs.find(`${run.id}/${FIX_TASK}`);
    return { ...fixView(setup, own), files_changed: namesInRepository(run, setup.worktrees) };
  },
  async recipient(writer, { id }, setup) {
    const own = await writer.runs.find(`${id}/${FIX_TASK}`);
    if (!own) throw new OutlastError(`Run ${id} has no agent yet, since its gate has not passed at the base.`);
    return task.recipient?.(writer, ofKind(own, "task"), { ...setup, gate: undefined, text: own.title });
  },
  async resume(session, seen, options) {
    const store = await session.store();
    const setup = await store.journal.setupOf(seen);
    if (hasEnded(seen)) await requireOnlyFix(store, seen.id, setup.repository, setup.finding.fingerprint);
    const maxIter = parseMaxIter(options);
    return {
      takes: ["maxIter"],
      own: () => [{ type: "tasks_retried", attempts: maxIter ?? setup.max_attempts }],
      below: ({ kind }) => (maxIter && kind === "task" ? [{ type: "task_retried", attempts: maxIter }] : []),
    };
  },
  async commits(store, run) {
    return commitsOf(await store.journal.setupOf(run), await progressOfFix(store, run));
  },
  async branch(store, run, git) {
    const setup = await store.journal.setupOf(run);
    const { repository, branch } = setup;
    const { landed, commit, trials } = await progressOfFix(store, run);
    if (!landed)
      throw new OutlastError(
        `Run ${run.id} has proved no fix, so there is nothing to merge. \`outlast diff ${run.id}\` shows its work.`,
      );
    const tip = (await tipOf(git, repository, branch)) ?? String(commit);
    return { repository, branch, tip, title: run.title, body: proofText(setup, trials?.failure), unmerged: [] };
  },
  async mergedInto(store, run, git) {
    const { landed, commit } = await progressOfFix(store, run);
    return mergedInto(git, await store.journal.setupOf(run), landed && commit ? [commit] : []);
  },
  freeBranches,
  adviceInPlaceOf: (verb, { id }) =>
    `Run ${id} commits to a branch and never touches your checkout, so there is nothing to ${verb}. \`outlast merge ${id}\` brings a proved fix in.`,
  passDown: (_, changes) => given({ ...changes, limits: undefined }),
};

async function progressOfFix({ runs }: Store, { id }: Run): Promise<TaskProgress> {
  return progressOf((await runs.find(`${id}/${FIX_TASK}`)) ?? {});
}
