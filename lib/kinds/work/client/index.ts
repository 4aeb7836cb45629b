import { given, isActive, UsageError } from "#engine";
import type { KindClient } from "../../../client/kind.js";
import { parseMaxIter } from "../../pattern/client/terms.js";
import { namesInRepository } from "../../task/client/index.js";
import { canGoOn, workView } from "../board.js";
import { loadBoard } from "../queries/board.js";
import { changes } from "./changes.js";
import { steerUnbegun } from "./unbegun.js";

export const work: KindClient<"work"> = {
  ...changes,
  steerUnbegun,
  async view(store, run) {
    const board = await loadBoard(store, run);
    return {
      ...workView(board),
      pull_request: run.result?.pull_request ?? null,
      files_changed: namesInRepository(run, board.setup.worktrees),
      ...(isActive(run) && { answer: null }),
      // One task's question does not make the run wait, while others can go on.
      ...(run.status === "running" && (run.stopping || canGoOn(board)) && { status: "running" }),
    };
  },
  async recipient(_, { id }) {
    throw new UsageError(`Run ${id} has an agent for each task. Name one: \`outlast send ${id}/TASK TEXT\`.`);
  },
  async resume(session, seen, options) {
    const setup = await (await session.store()).journal.setupOf(seen);
    const maxIter = parseMaxIter(options);
    return {
      takes: ["maxIter"],
      // After a pause or a limit it only carries on.
      own: ({ status, why }) =>
        maxIter || isActive({ status }) || status === "stopped" || why?.code === "goal_missed"
          ? [{ type: "tasks_retried", attempts: maxIter ?? setup.max_attempts }]
          : [],
    };
  },
  adviceWhenOver: ({ id }) => `Give it more tasks with \`outlast work FILE --add-to ${id}\`.`,
  passDown: (_, changes) => given({ ...changes, limits: undefined }),
};
