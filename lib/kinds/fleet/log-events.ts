// A fleet as its watchers see it. These are the lines of events.jsonl, so they gain only fields.

import type { Fields, Limits, Usage } from "#engine";
import type { AgentView, FleetSetup, Outcome } from "./model.js";

export type TurnStatus = "finished" | "no_terminator" | "dropped" | "limit" | "budget" | "stopped" | "error";

export interface Cluster {
  id: string;
  value: string;
  unit: string | null;
  support: number;
  agents: string[];
}

type Spending = Pick<Usage, "input_tokens" | "output_tokens" | "cost_usd">;

export interface FleetEventData {
  session_started: Pick<FleetSetup, "question" | "strategy" | "options" | "tools" | "seed" | "faults"> & {
    fleet: Array<{ id: string; label: string; role: string }>;
    features: string[];
    limits: Limits & { max_calls: number; max_agent_cost_usd: number | null };
    victims: string[];
  };
  session_finished: {
    outcome: Outcome | null;
    duration_s: number;
    total_tokens: number;
    total_cost_usd: number | null;
    agents: AgentView[];
  };
  round_started: { phase: string; agents: string[] };
  /** With whatever else the strategy recorded. */
  round_closed: Fields & { phase: string; decision: string; clusters: Cluster[] };
  turn_started: { phase: string };
  turn_finished: Spending & {
    phase: string;
    status: TurnStatus;
    tool_calls: number;
    error: string | null;
    text: string;
  };
  tool_called: { call: string; tool: string; args: string; full: Fields };
  tool_returned: { call: string; tool: string; ok: boolean; error: string | null; preview: string; full: string };
  claim_posted: { claim_id: string; value: string; unit: string | null; source: string; quote: string | null };
  claim_endorsed: { claim_id: string; note: string | null };
  claim_challenged: { claim_id: string; reason: string; counter_value: string | null };
  claim_corroborated: { claim_id: string; source: string };
  message_sent: { to: string | null; text: string };
  proposal_posted: { proposal_id: string; value: string; unit: string | null; claim_ids: string[]; rationale: string };
  answer_submitted: { answer: string; unit: string | null; rationale: string | null };
  vote_window_opened: { window_id: string; candidates: Cluster[] };
  vote_cast: { window_id: string; ranking: string[] };
  agent_dropped: { after_calls: number };
  warning: { message: string };
  /** The agent's totals so far, and the fleet's cost. */
  usage: Spending & { search_calls: number; run_cost_usd: number | null };
  budget_reached: { scope: "agent" | "run"; cost_usd: number; limit: number };
}

type FleetEventKind = keyof FleetEventData;

export type FleetEventBody<K extends FleetEventKind = FleetEventKind> = {
  [Kind in K]: { kind: Kind; data: FleetEventData[Kind] };
}[K];

/** `t` is in epoch seconds. `round` is 0 before the first. */
export type FleetEvent<K extends FleetEventKind = FleetEventKind> = FleetEventBody<K> & {
  agent: string | null;
  round: number;
  t: number;
};
