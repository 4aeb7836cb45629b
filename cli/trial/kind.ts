import type { TrialPayloads } from "../../lib/kinds/trial/model.js";
import type { EventScreens, KindScreens } from "../kind.js";

export const trial: KindScreens = {
  needsTree: () => true,
  size: ({ test }) => test && (test.passed ? "right" : "wrong"),
};

export const trialEvents: EventScreens<keyof TrialPayloads> = { fork_point: null };
