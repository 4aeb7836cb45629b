// A run's work is the commits on its branch, so `diff` and `merge` go by git and not by checkpoints.
import { OutlastError } from "#engine";
import type { KindClient } from "../../../client/kind.js";
import { mergedInto, tipOf } from "../../../system/branches.js";
import { type Git, line } from "../../../system/git.js";
import { freeBranches } from "../../task/client/repository.js";
import { type Board, taskView } from "../board.js";
import { describeBranch } from "../description.js";
import { loadBoard } from "../queries/board.js";

export const changes: Pick<
  KindClient<"work">,
  "commits" | "branch" | "mergedInto" | "freeBranches" | "adviceInPlaceOf"
> = {
  async commits(store, run, git) {
    const board = await loadBoard(store, run);
    return { repository: board.setup.repository, from: board.setup.base, to: await lastCommit(git, board) };
  },
  async branch(store, run, git) {
    const board = await loadBoard(store, run);
    const { repository, branch, base } = board.setup;
    const tip = await lastCommit(git, board);
    // Otherwise a base that is ahead of the user's branch would be merged in the run's name.
    if (tip === base) throw new OutlastError(`No task of run ${run.id} has landed, so there is nothing to merge.`);
    const tasks = board.entries.map(taskView);
    const unmerged = tasks.flatMap(({ id, state }) => (state === "landed" ? [] : { id, state }));
    return { repository, branch, tip, unmerged, ...describeBranch(run.title, board.setup, tasks) };
  },
  async mergedInto({ journal }, run, git, { status, tasks = [] }) {
    // A run at work is viewed many times a second.
    const landed = status === "running" ? [] : tasks.flatMap(({ commit }) => commit ?? []);
    return mergedInto(git, await journal.setupOf(run), landed);
  },
  freeBranches,
  adviceInPlaceOf: (verb, { id }) =>
    ({
      undo: `Run ${id} commits to a branch and never touches your checkout, so there is nothing to undo. To take a task back, \`git revert\` its commit, which \`outlast show ${id}\` gives.`,
      redo: `Run ${id} commits to a branch and never touches your checkout, so there is nothing to redo. \`outlast merge ${id}\` brings the branch in.`,
      fork: `Run ${id} and its tasks cannot be forked. To try another way from a task's commit, use \`outlast work FILE --base COMMIT\`.`,
    })[verb],
};

/** The branch's tip. Once the user has deleted the branch, the commit that landed last. */
async function lastCommit(git: Git, { setup: { repository, branch, base }, entries }: Board): Promise<string> {
  const tip = await tipOf(git, repository, branch);
  const landed = entries.flatMap((entry) => taskView(entry).commit ?? []);
  if (tip || landed.length === 0) return tip ?? base;
  return git(repository, ["rev-list", "-1", "--topo-order", ...landed, `^${base}`, "--"]).then(line, () => {
    throw new OutlastError(`The branch ${branch} is gone from ${repository}, and so are its commits.`);
  });
}
