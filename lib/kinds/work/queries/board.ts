import type { Run } from "#engine";
import type { Store } from "../../../store/store.js";
import { type Board, entriesOf } from "../board.js";

export async function loadBoard({ journal, runs }: Store, run: Run<"work">): Promise<Board> {
  const [setup, added, retries, steered, opened] = await Promise.all([
    journal.setupOf(run),
    journal.all(run.id, "tasks_added"),
    journal.all(run.id, "tasks_retried"),
    journal.all(run.id, "task_steered"),
    journal.find(run.id, "work_opened", "start"),
  ]);
  const definitions = [setup, ...added].flatMap(({ tasks }) => tasks);
  const ids = definitions.map(({ id }) => `${run.id}/${id}`);
  const begun = ids.length > 0 ? await runs.among(ids) : [];
  const facts = { setup, opened, steered, retry: retries.at(-1) };
  const byTask = new Map(begun.map((child) => [child.id.slice(run.id.length + 1), child]));
  return { ...facts, entries: entriesOf(definitions, byTask, facts) };
}
