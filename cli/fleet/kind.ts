import { causeText, plural } from "#engine";
import type { AgentView, RunTree } from "../../lib/client/index.js";
import { countsText } from "../../lib/kinds/fleet/faults.js";
import { type FleetPayloads, seatName, WENT_DARK } from "../../lib/kinds/fleet/model.js";
import type { EventScreens, KindScreens } from "../kind.js";
import { columns, costOr, count, label } from "../render/text.js";
import { faultText, outcomeLine, settingsText } from "./lines.js";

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
  ...{ round_ended: null, round_closed: null, posted: null, board_seen: null, arrived: null },
};

function fleetFacts(fleet: RunTree): string[][] {
  const { title, strategy, options = {}, faults = [], faults_fired, seed, outcome } = fleet;
  return [
    ["Question", title],
    ["Strategy", `${strategy} ${settingsText(options)}`],
    ["Faults", faults.map(faultText).join("; ")],
    ["Fired", countsText(faults_fired ?? {})],
    ["Seed", String(seed)],
    ["Outcome", outcome ? outcomeLine(outcome) : ""],
  ];
}

/** A row for each agent, where a branch for each turn would run to hundreds. */
function agentTable({ id: fleet, agents = [], children }: RunTree, stateOf: (turn: RunTree) => string): string {
  const roundOf = ({ id }: RunTree): number => Number.parseInt(id.slice(`${fleet}/r`.length), 10);
  const turns = children.toSorted((a, b) => roundOf(a) - roundOf(b));
  const rows = agents.map((agent) => {
    const own = turns.filter((turn) => turn.id === `${fleet}/${seatName(roundOf(turn), agent.id)}`);
    const last = own.at(-1);
    const inRound = last ? `round ${roundOf(last)}: ${stateOf(last)}` : "";
    return [
      agent.id,
      label(agent.label, 40),
      ...[agent.turns, agent.tool_calls, agent.tokens].map(count),
      costOr("?", agent.cost_usd),
      label(own.findLast(({ answer }) => answer)?.answer ?? "", 30),
      label(absenceOf(agent) ?? inRound, 100),
    ];
  });
  return columns([["AGENT", "MEMBER", "TURNS", "CALLS", "TOKENS", "COST", "ANSWER", "STATE"], ...rows]);
}

function absenceOf({ alive, over_budget }: AgentView): string | undefined {
  if (!alive) return "dark";
  return over_budget ? "over budget" : undefined;
}
