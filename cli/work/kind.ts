import { plural } from "#engine";
import type { TaskPayloads } from "../../lib/kinds/task/model.js";
import type { WorkPayloads } from "../../lib/kinds/work/model.js";
import type { EventScreens, KindScreens } from "../kind.js";
import { countIn, landedText, moveText } from "./wording.js";

export const work: KindScreens = {
  keepsApprovals: true,
  screen: async () => (await import("./screen.js")).WorkScreen,
  needsTree: () => true,
  appScreen: async () => (await import("./app-screen.js")).WorkAppScreen,
  size: landedText,
  progress: (run) => (run.tasks?.length ? `${countIn(run, "landed")}/${run.tasks.length}` : "-"),
  sheet: async (_, run, out) => (await import("./sheets.js")).workSheet(run, out),
};

export const task: KindScreens = {
  takesMessages: true,
  keepsApprovals: true,
  needsTree: () => true,
  sheet: async (outlast, run, out) => (await import("./sheets.js")).taskSheet(outlast, run, out),
};

export const workEvents: EventScreens<keyof WorkPayloads | keyof TaskPayloads> = {
  work_opened: null,
  tasks_added: ({ tasks }) => ({ aside: `${plural(tasks.length, "task")} added` }),
  task_steered: null,
  tasks_retried: null,
  task_moved: ({ changes }) => ({ aside: moveText(changes) }),
  task_retried: ({ attempts }) => ({ aside: `may make ${plural(attempts, "more attempt")}` }),
};
