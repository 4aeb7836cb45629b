// What a fleet keeps in the journal. All of it is stored, so it gains only optional fields.

import {
  addUsage,
  type Cause,
  type Fields,
  keptTotal,
  type Limits,
  NO_USAGE,
  type Run,
  type Script,
  sumBy,
} from "#engine";
import { type Answer, type Candidate, type Matching, USUAL_TOLERANCE } from "./answers/match.js";
import type { Fault, FaultCounts, PlannedFault } from "./faults.js";
import type { Member } from "./members.js";

/** A user's own strategy, as it was when the run started. */
export interface StrategySource {
  path: string;
  /** Of the file's text. */
  sha256: string;
  /** Compiled to CommonJS. */
  code: string;
}

export interface FleetSetup {
  question: string;
  /** The right answer, in a sweep. Only noisy members read it. */
  expected?: string;
  /** By column, what its `recorded` members answer. */
  recorded?: Record<string, string>;
  /** How its answers are grouped. */
  matching?: Matching;
  strategy: string;
  source?: StrategySource;
  options: Fields;
  /** `model` is as `parseModel` names it. */
  agents: Member[];
  seed: number;
  faults: PlannedFault[];
  /** Whether its journal has every fault that fired. */
  counts_faults?: boolean;
  request?: Record<string, string>;
  /** The research tools that agents are given. */
  tools: string[];
  peer_updates: boolean;
  /** For each turn. */
  max_calls: number;
  max_agent_cost_usd?: number | null;
}

export const FINISHING_TOOLS = ["final_answer", "propose_answer", "cast_vote", "assign_tasks"] as const;
export type FinishingTool = (typeof FINISHING_TOOLS)[number];

/** The part of a turn's spec that makes it one agent's turn in one round. */
export interface Seat {
  agent: string;
  round: number;
  phase: string;
  finish: FinishingTool;
  /** The ids of the candidates on the ballot. */
  ballot?: string[];
  /** The agent's tool calls in earlier rounds. */
  calls_before: number;
  /** The board's version when the round began. */
  version: number;
  peer_updates: boolean;
  seed: number;
  faults: Fault[];
  /** Its part of the work, where a coordinator has dealt that out. */
  tasks?: string[];
  /** A mock's whole turn, which is settled when the round begins. */
  script?: Script;
  /** Its answer was given elsewhere, so what that took is not known. */
  is_recorded?: true;
  /** No model is called: the turn's replies are the calls that arrive. After this long without one, it is dropped. */
  outside?: { silence_ms: number };
}

/** What an agent ended its turn with. */
export interface Submission extends Answer {
  agent: string;
  /** Drawn from the seed and the answer. The lowest wins a tie. */
  lot?: number;
  /** Candidates' ids, best first. */
  ranking?: string[];
  /** How many tasks it assigned. */
  tasks?: number;
  /** The fleet's, for `cluster`. The workflow adds it, so it is not stored. */
  matching?: Matching;
}

/** A submission with its texts, which stay out of Temporal's history. */
export interface FullSubmission extends Submission {
  rationale?: string;
  confidence?: number;
  sources?: string[];
  claim_ids?: string[];
  assigned?: string[];
}

export type Post =
  | ({ kind: "claim"; source: string; quote?: string; confidence: number; caveats?: string } & Answer)
  | { kind: "endorsement"; claim_id: string; note?: string }
  | { kind: "challenge"; claim_id: string; reason: string; counter_value?: string }
  | { kind: "corroboration"; claim_id: string; source: string; quote?: string }
  | { kind: "message"; text: string; to?: string }
  | ({ kind: "proposal"; rationale: string; claim_ids: string[] } & Answer);

export interface BoardSeen {
  /** The agent has been shown all up to here. */
  version: number;
  /** It has had peer updates up to here, which leave out all but the newest. */
  told?: number;
  /** It was shown the board in place of making a stale proposal. */
  bounced?: boolean;
  /** The step whose call showed it, and the version that it had been shown before that step. */
  step?: number;
  earlier?: number;
}

export interface RoundResult {
  /** Of the agents that are still alive, in fleet order. */
  submissions: Submission[];
  alive: string[];
}

export interface Outcome {
  status: "committed" | "no_answer" | "failed" | "stopped" | "error";
  answer: string | null;
  unit: string | null;
  detail: Fields;
}

/** A fleet's journal holds all but the last two, which are a seat's. */
export interface FleetPayloads {
  round_started: { key: string; round: number; phase: string; agents: string[]; candidates: Candidate[] };
  round_ended: { key: string; round: number } & RoundResult;
  /** What the strategy made of the round. */
  round_closed: { key: string; round: number; phase: string; decision: string; clusters: Candidate[]; detail: Fields };
  /** `key` is the round, the agent and its call. */
  posted: { key: string; agent: string; round: number; post: Post };
  /** `key` is the agent. Without `by`, it was an outside agent that timed out. */
  dropped: { key: string; round: number; after_calls: number; by?: "drop" | "dark" };
  board_seen: BoardSeen;
  /** An outside agent's call. `key` is the step that it becomes. */
  arrived: { key: string; name: string; args: Fields };
}

export const WENT_DARK: Cause = { code: "went_dark", message: "The agent went dark." };
export const PYTHON = "run_python";
/** The topic of a notice that is also the record of the decision, which therefore holds for the whole run. */
export const PYTHON_OFF = "python off";

const MAX_STEPS = 24;

/** The limits of one turn of an agent that has `spent` dollars in its earlier ones. */
export function seatLimits({ max_calls, max_agent_cost_usd: cap }: FleetSetup, spent: number): Limits {
  return {
    max_steps: Math.max(MAX_STEPS, max_calls + 8),
    max_tool_calls: max_calls,
    // Zero would be no cap.
    max_cost_usd: cap && Math.max(cap - spent, Number.EPSILON),
  };
}

/** A fleet with no `matching` was stored with the usual tolerance filled in, which must not now pass for one that was asked for. */
export function strategyOptionsOf({ options, matching, source }: FleetSetup): Fields {
  return matching || source || options.tolerance !== USUAL_TOLERANCE ? options : { ...options, tolerance: undefined };
}

export function seatName(round: number, agent: string): string {
  return `r${round}-${agent}`;
}

export function isSeat(run: string): boolean {
  return /\/r\d+-a\d+$/.test(run);
}

export function ballotId(round: number): string {
  return `w${round}`;
}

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
    const { input_tokens, output_tokens, cost_usd } = turns.map(keptTotal).reduce(addUsage, NO_USAGE);
    return {
      id,
      label,
      alive: !dropped.has(id) && !turns.some(({ why }) => why?.code === "went_dark"),
      turns: turns.length,
      tool_calls: sumBy(turns, (turn) => turn.tool_calls),
      tokens: input_tokens + output_tokens,
      input_tokens,
      output_tokens,
      search_calls: sumBy(turns, (turn) => turn.searches ?? 0),
      cost_usd,
      over_budget: (cost_usd ?? 0) >= (setup.max_agent_cost_usd ?? Infinity),
    };
  });
}
