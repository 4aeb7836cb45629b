import { isActive } from "#engine";
import type { KindClient } from "../../../client/kind.js";
import { scanView } from "../../scan/client/index.js";
import { subjectOf } from "../../scan/queries/subject.js";

export const beat: KindClient<"beat"> = {
  async view(store, run) {
    const { task } = await store.journal.setupOf(run);
    const child = task.kind === "scan" && isActive(run) && (await store.runs.find(`${run.id}/1`));
    if (child && child.kind === "scan") return { schedule_kind: task.kind, ...(await scanView(store, child)) };
    return { schedule_kind: task.kind, ...(task.kind === "scan" && subjectOf(task.setup, run.result?.range?.to)) };
  },
  neverResumed: "belongs to a schedule. Begin another beat with `outlast schedule trigger NAME`.",
};
