import { addUsage, NO_USAGE, type Run } from "#engine";
import type { FaultCounts } from "./fired.js";
import type { FleetSetup, Outcome } from "./model.js";

export interface AgentView {
  id: string;
  label: string;
  alive: boolean;
  turns: number;
  tool_calls: number;
  tokens: number;
  input_tokens: number;
  output_tokens: number;
  search_calls: number;
  cost_usd: number | null;
  over_budget: boolean;
}

/** What a fleet adds to a run's view. */
export interface FleetView extends Pick<FleetSetup, "question" | "strategy" | "options" | "seed" | "faults"> {
  /** Null while the fleet is running. */
  outcome: Outcome | null;
  agents: AgentView[];
  /** The agents that were chosen to be dropped. */
  victims: string[];
  /** Null for a fleet that began before faults were counted. */
  faults_fired: FaultCounts | null;
}

/** `seats` are the runs under the fleet. */
export function agentViews(setup: FleetSetup, seats: readonly Run[], dropped: ReadonlySet<string>): AgentView[] {
  return setup.agents.map(({ id, label }) => {
    const turns = seats.filter(({ spec }) => spec.seat?.agent === id);
    const { input_tokens, output_tokens, cost_usd } = turns.map(({ total }) => total).reduce(addUsage, NO_USAGE);
    return {
      id,
      label,
      alive: !dropped.has(id) && !turns.some(({ why }) => why?.code === "went_dark"),
      turns: turns.length,
      tool_calls: turns.reduce((sum, turn) => sum + turn.tool_calls, 0),
      tokens: input_tokens + output_tokens,
      input_tokens,
      output_tokens,
      search_calls: turns.reduce((sum, turn) => sum + (turn.searches ?? 0), 0),
      cost_usd,
      over_budget: (cost_usd ?? 0) >= (setup.max_agent_cost_usd ?? Infinity),
    };
  });
}
