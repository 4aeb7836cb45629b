import type { KindClient } from "../../../client/kind.js";
import { subjectOf } from "../../scan/queries/subject.js";

export const beat: KindClient<"beat"> = {
  async view({ journal }, run) {
    const { task } = await journal.setupOf(run);
    return { schedule_kind: task.kind, ...(task.kind === "scan" && subjectOf(task.setup, run.result?.range?.to)) };
  },
  neverResumed: "belongs to a schedule. Begin another beat with `outlast schedule trigger NAME`.",
};
