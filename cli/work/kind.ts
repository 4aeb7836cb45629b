import type { TaskPayloads } from "../../lib/kinds/task/model.js";
import type { WorkPayloads } from "../../lib/kinds/work/model.js";
import type { EventScreens, KindScreens } from "../kind.js";

export const work: KindScreens = { keepsApprovals: true };

export const task: KindScreens = { takesMessages: true, keepsApprovals: true };

export const workEvents: EventScreens<keyof WorkPayloads | keyof TaskPayloads> = {
  work_opened: null,
  tasks_added: null,
  tasks_retried: null,
  task_moved: null,
  task_retried: null,
};
