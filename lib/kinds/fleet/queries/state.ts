import type { Journaled, Run } from "#engine";
import { cachedFold } from "../../../store/fold-cache.js";
import type { Store } from "../../../store/store.js";
import { Board } from "../board.js";
import { type FaultCounts, faultOf, faultsFired } from "../faults.js";
import { type AgentView, agentViews, type FleetSetup, PYTHON, PYTHON_OFF } from "../model.js";

const MAX_BOARDS = 64;

/** A fleet as the store has it now. */
export interface FleetState {
  setup: FleetSetup;
  /** Every agent's turn so far. */
  seats: Run[];
  dropped: Array<Journaled<"dropped">>;
  agents: AgentView[];
}

export async function fleetState(store: Store, fleet: Run<"fleet">): Promise<FleetState> {
  const [setup, seats, dropped] = await Promise.all([
    currentSetup(store, fleet),
    store.runs.below(fleet.id),
    store.journal.all(fleet.id, "dropped"),
  ]);
  return { setup, seats, dropped, agents: agentViews(setup, seats, new Set(dropped.map(({ key }) => key))) };
}

/** The setup that the fleet began with, less the tools that could not be confined, and with a resume's limits. */
export async function currentSetup({ journal, runs }: Store, fleet: Run<"fleet">): Promise<FleetSetup> {
  const { id } = fleet;
  const [setup, isOff, { spec }] = await Promise.all([
    journal.setupOf(fleet),
    journal.find(id, "notice", PYTHON_OFF),
    runs.get(id),
  ]);
  const { max_calls = setup.max_calls, max_agent_cost_usd = setup.max_agent_cost_usd } = spec.limits;
  const tools = setup.tools.filter((name) => !(isOff && name === PYTHON));
  return { ...setup, tools, max_calls, max_agent_cost_usd };
}

export async function faultsFiredIn(store: Store, fleet: Run, state: FleetState): Promise<FaultCounts | null> {
  return faultsFired(state, faultOf(state.setup.faults, "lost-message") && (await boardOf(store, fleet)));
}

export const boardOf = cachedFold(MAX_BOARDS, async () => new Board());
