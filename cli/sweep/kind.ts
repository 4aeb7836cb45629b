import { plural, type RunView } from "#engine";
import type { SweepPayloads, SweepView } from "../../lib/kinds/sweep/model.js";
import { trialCount } from "../../lib/kinds/sweep/trials.js";
import type { EventScreens, KindScreens } from "../kind.js";
import { progressLine, sweepTable } from "./wording.js";

export const sweep: KindScreens = {
  screen: async () => (await import("./screen.js")).SweepScreen,
  needsTree: ({ full }) => full === true,
  appScreen: async () => (await import("./app-screen.js")).SweepAppScreen,
  size: ({ progress }) => progress && plural(progress.scored, "run"),
  facts: (run) => [
    ["Task", run.title],
    ["Progress", progressLine(run)],
  ],
  table: (run, paint) => sweepTable(run as RunView & SweepView, paint),
  async report(outlast, run) {
    const [{ sweepPage }, { sweepCsvs }] = await Promise.all([import("./report-page.js"), import("./csv.js")]);
    const [view, trials] = [run as RunView & SweepView, await outlast.sweeps.trials(run.id)];
    return { ...(await sweepPage(outlast, view, trials)), ...sweepCsvs(view, trials) };
  },
};

export const sweepEvents: EventScreens<keyof SweepPayloads> = {
  trial_scored: ({ scored }) => ({ aside: `${scored.run} ${scored.grade}: ${scored.cause ?? scored.answer}` }),
  trial_voided: null,
  errored_reopened: null,
  task_checked: null,
  tasks_checked: null,
  extension_withdrawn: null,
  sweep_extended: ({ setup }) => ({ aside: `Extended to ${plural(trialCount(setup), "run")}.` }),
};
