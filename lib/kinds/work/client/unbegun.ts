// A task has no run until it starts, so what the user says to it before then is journaled in the work run.
import { hasEnded, OutlastError, type Run } from "#engine";
import type { Steering } from "../../../client/kind.js";
import { environmentFor, type Session } from "../../../client/session.js";
import { saveEnvironment } from "../../../system/handover.js";
import { eventsToCarryOn } from "../../task/client/index.js";
import { loadBoard } from "../queries/board.js";

export async function steerUnbegun(
  session: Session,
  run: Run<"work">,
  task: string,
  steering: Steering,
): Promise<boolean> {
  const store = await session.store();
  const entry = (await loadBoard(store, run)).entries.find(({ definition }) => definition.id === task);
  if (!entry || entry.run) return false;
  if (steering.verb === "resume" && entry.state !== "failed") {
    const reason = entry.heldUpBy
      ? `comes after ${entry.heldUpBy}. Use \`outlast resume ${run.id}/${entry.heldUpBy}\``
      : "will start by itself";
    throw new OutlastError(`Task ${task} ${reason}.`);
  }
  return store.journal.inTree({ run: run.id }, async (writer) => {
    if (await writer.runs.find(`${run.id}/${task}`)) return false;
    const now = await writer.runs.get(run.id);
    const resumed = steering.verb === "resume" ? eventsToCarryOn(now) : [];
    if (resumed.length > 0 && hasEnded(now)) saveEnvironment(store.home, now.id, environmentFor(session, now.spec));
    await writer.append(now, { type: "task_steered", task, ...steering }, ...resumed);
    await writer.wake({ run: run.id });
    return true;
  });
}
