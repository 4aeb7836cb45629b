import { plural } from "../../lib/engine/text.js";
import type { KindScreens } from "../kind.js";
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
