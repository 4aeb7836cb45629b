import { causeText, plural } from "#engine";
import { type FleetPayloads, WENT_DARK } from "../../lib/kinds/fleet/model.js";
import type { EventScreens, KindScreens } from "../kind.js";
import { agentTable, fleetFacts } from "./sheet.js";

export const fleet: KindScreens = {
  screen: async () => (await import("./screen.js")).FleetScreen,
  needsTree: () => true,
  appScreen: async () => (await import("./app-screen.js")).FleetAppScreen,
  size: ({ agents }) => agents && plural(agents.length, "agent"),
  title: ({ title, strategy, agents }) => (agents ? `[${strategy} × ${agents.length}] ${title}` : title),
  facts: fleetFacts,
  children: agentTable,
  report: async (outlast, run) => (await import("./report.js")).fleetReport(outlast, run),
};

export const fleetEvents: EventScreens<keyof FleetPayloads> = {
  round_started: ({ round, phase }) => ({
    status: `Round ${round} · ${phase}`,
    mark: { kind: "round", detail: `${round} ${phase}` },
  }),
  dropped: ({ key }) => ({ mark: { kind: "went dark", detail: causeText(WENT_DARK), lane: key } }),
  ...{ round_ended: null, round_closed: null, posted: null, fault_fired: null, board_seen: null, arrived: null },
};
