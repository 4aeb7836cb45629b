import type { Bookkeeping, Journaled, KindEvent, Limits, PromptEvent, RunView, Usage } from "#engine";
import { addUsage, callId, callsOf, isActive, NO_USAGE, oneLine, retryLine, textOf } from "#engine";
import type { Candidate } from "./answers/match.js";
import { Board, type BoardEntry, evidenceFor } from "./board.js";
import { victimsOf } from "./faults.js";
import type { Cluster, FleetEvent, FleetEventBody, FleetEventData, TurnStatus } from "./log-events.js";
import { ballotId, type FleetPayloads, type FleetSetup, type Seat } from "./model.js";

const ARGS_SHOWN = 160;
const PREVIEW = 200;

/** In neither the fleet's journal nor a turn's does it make a fleet event. */
type Unlogged =
  | Bookkeeping
  | PromptEvent
  | KindEvent<FleetPayloads>
  | "planned"
  | "spawned"
  | "compacted"
  | "round_ended"
  | "fault_fired"
  | "board_seen"
  | "arrived";

/** One agent, as far as the fold has come. */
export interface AgentState {
  id: string;
  label: string;
  alive: boolean;
  /** `thinking`, `retrying`, `paused`, the running tool, or `idle` between turns. */
  doing: string;
  usage: Usage;
  searches: number;
}

interface Turn {
  seat: Seat;
  agent: AgentState;
  /** The tools of the calls that have no result yet. */
  open: Map<string, string>;
  calls: number;
  usage: Usage;
  text: string;
  submitted: boolean;
}

/** Folds the journal of a fleet and its agents' turns, in order, into fleet events and the state that screens show. */
export class FleetLog {
  readonly agents = new Map<string, AgentState>();
  readonly board = new Board();
  round = { number: 0, phase: "" };
  usage = NO_USAGE;
  started: FleetEventData["session_started"] | undefined;
  private id: string | undefined;
  private limits: Limits = {};
  private at = 0;
  private readonly turns = new Map<string, Turn>();
  private readonly noticed = new Set<string>();

  apply(event: Journaled): FleetEvent[] {
    this.id ??= event.run;
    this.at = event.at;
    if (event.run === this.id) return this.ofFleet(event);
    if (event.type === "started" && event.spec.seat) {
      const { seat } = event.spec;
      const agent = this.agents.get(seat.agent);
      const fresh = { open: new Map(), calls: 0, usage: NO_USAGE, text: "", submitted: false };
      if (agent) this.turns.set(event.run, { seat, agent, ...fresh });
    }
    const turn = this.turns.get(event.run);
    return turn ? this.ofTurn(event, turn).map((one) => this.stamp(one, turn.agent.id, turn.seat.round)) : [];
  }

  /** Folds an update from `runs.follow`, and ends with the last event if the fleet has halted. */
  advance({ run, events }: { run: RunView; events: readonly Journaled[] }): FleetEvent[] {
    const folded = events.flatMap((event) => this.apply(event));
    return isActive(run) ? folded : [...folded, this.end(run)];
  }

  /** The last event. It is not folded from a `halted`, because a fleet can be resumed after one. */
  end({ outcome = null, active_ms, usage, agents = [] }: RunView): FleetEvent {
    const totals = { total_tokens: usage.input_tokens + usage.output_tokens, total_cost_usd: usage.cost_usd };
    return this.stamp({ kind: "session_finished", data: { outcome, duration_s: active_ms / 1000, ...totals, agents } });
  }

  private stamp({ kind, data }: FleetEventBody, agent: string | null = null, round = this.round.number): FleetEvent {
    return { kind, agent, round, data, t: this.at / 1000 } as FleetEvent;
  }

  private ofFleet(event: Journaled): FleetEvent[] {
    const own = (...list: FleetEventBody[]): FleetEvent[] => list.map((one) => this.stamp(one));
    switch (event.type) {
      case "started": {
        if (event.kind !== "fleet") return [];
        const { setup } = event;
        for (const { id, label } of setup.agents)
          this.agents.set(id, { id, label, alive: true, doing: "idle", usage: NO_USAGE, searches: 0 });
        this.started = openingOf(setup, event.spec.limits);
        this.limits = this.started.limits;
        return own({ kind: "session_started", data: this.started });
      }
      case "round_started": {
        const { round, phase, agents, candidates } = event;
        this.round = { number: round, phase };
        const ballot = { window_id: ballotId(round), candidates: candidates.map(clusterOf) };
        const opened = phase === "ballot" ? own({ kind: "vote_window_opened", data: ballot }) : [];
        return [...own({ kind: "round_started", data: { phase, agents } }), ...opened];
      }
      case "round_closed": {
        const { round, phase, decision, clusters, detail } = event;
        const weighed = clusters.map((one) => [one.id, evidenceFor(this.board.entries, one)]);
        const evidence = this.board.version > 0 ? Object.fromEntries(weighed) : undefined;
        const data = { ...detail, round, phase, decision, clusters: clusters.map(clusterOf), evidence };
        return own({ kind: "round_closed", data });
      }
      case "posted": {
        this.board.apply(event);
        const entry = this.board.entryOf(event.key);
        // A post that repeats an earlier one changes nothing.
        return entry?.key === event.key ? [this.stamp(postOf(entry), event.agent, event.round)] : [];
      }
      case "dropped":
        return drop(this.agents.get(event.key), event.after_calls).map((one) =>
          this.stamp(one, event.key, event.round),
        );
      case "resumed":
        this.limits = { ...this.limits, ...event.limits };
        return own(warning("The fleet was resumed."));
      case "configured":
        this.limits = { ...this.limits, ...event.changes.limits };
        return [];
      case "recovered":
        return own(warning("A new worker has taken over."));
      case "notice":
        return own(warning(event.text));
      case "halted":
        return event.cause ? own(warning(event.cause)) : [];
      default:
        event.type satisfies Unlogged | "message" | "reply" | "result" | "retrying";
        return [];
    }
  }

  private ofTurn(event: Journaled, turn: Turn): FleetEventBody[] {
    const { seat, agent, open } = turn;
    const carryOn = (): void => {
      agent.doing = open.values().next().value ?? "thinking";
    };
    switch (event.type) {
      case "started":
        carryOn();
        return [{ kind: "turn_started", data: { phase: seat.phase } }];
      case "resumed":
        carryOn();
        return [];
      case "reply": {
        turn.text = textOf(event.parts).trim() || turn.text;
        const calls = callsOf(event.parts).map(({ name: tool, args: full }, index): FleetEventBody => {
          const call = callId(event.step, index);
          open.set(call, tool);
          return { kind: "tool_called", data: { call, tool, args: oneLine(JSON.stringify(full), ARGS_SHOWN), full } };
        });
        carryOn();
        return [...this.spend(turn, event.usage), ...calls];
      }
      case "spent":
        return this.spend(turn, event.usage, event.lost);
      case "result": {
        const { call, tool, text: full, error, details } = event;
        open.delete(call);
        carryOn();
        turn.calls++;
        if (tool === "web_search") agent.searches++;
        const preview = oneLine(String(details?.summary ?? full.replace(/^ERROR: /, "")), PREVIEW);
        return [
          { kind: "tool_returned", data: { call, tool, ok: !error, error: error ? preview : null, preview, full } },
        ];
      }
      case "submitted": {
        turn.submitted = true;
        const { value, unit = null, rationale = null, ranking, assigned = [] } = event.submission;
        if (ranking) return [{ kind: "vote_cast", data: { window_id: ballotId(seat.round), ranking } }];
        if (seat.finish === "assign_tasks")
          return assigned.map((task) => ({ kind: "message_sent", data: { to: null, text: `Task: ${task}` } }));
        // A proposal was already logged as a post.
        if (seat.finish === "propose_answer") return [];
        return [{ kind: "answer_submitted", data: { answer: value, unit, rationale } }];
      }
      case "retrying":
        agent.doing = "retrying";
        return [warning(retryLine(event))];
      case "notice": {
        // Every turn finds the same thing wrong with the machine.
        const isNew = !this.noticed.has(event.text);
        this.noticed.add(event.text);
        return isNew ? [warning(event.text)] : [];
      }
      case "halted":
        agent.doing = event.status === "paused" ? "paused" : "idle";
        return event.status === "paused" ? [] : this.finish(turn, event);
      default:
        event.type satisfies Unlogged | keyof FleetPayloads | "message" | "configured" | "recovered";
        return [];
    }
  }

  private spend(turn: Turn, usage: Usage, isLost = false): FleetEventBody[] {
    const { agent } = turn;
    const before = { agent: agent.usage, run: this.usage };
    if (!isLost) {
      turn.usage = addUsage(turn.usage, usage);
      agent.usage = addUsage(agent.usage, usage);
    }
    this.usage = addUsage(this.usage, usage);

    const crossed = (scope: "agent" | "run", now: Usage, limit: number | null | undefined): FleetEventBody[] =>
      limit && reaches(now, limit) && !reaches(before[scope], limit)
        ? [{ kind: "budget_reached", data: { scope, cost_usd: Number(now.cost_usd), limit } }]
        : [];
    const { input_tokens, output_tokens, cost_usd } = agent.usage;
    const totals = { input_tokens, output_tokens, search_calls: agent.searches, cost_usd };
    return [
      { kind: "usage", data: { ...totals, run_cost_usd: this.usage.cost_usd } },
      ...crossed("agent", agent.usage, this.limits.max_agent_cost_usd),
      ...crossed("run", this.usage, this.limits.max_cost_usd),
    ];
  }

  private finish(turn: Turn, halt: Journaled<"halted">): FleetEventBody[] {
    const { seat, agent, calls: tool_calls, usage, text } = turn;
    const status = statusOf(turn, halt, this.limits.max_agent_cost_usd);
    const { input_tokens, output_tokens, cost_usd } = usage;
    const error = status === "error" ? (halt.cause ?? null) : null;
    const data = { phase: seat.phase, status, tool_calls, input_tokens, output_tokens, error, cost_usd, text };
    return [
      ...(status === "dropped" ? drop(agent, seat.calls_before + tool_calls) : []),
      { kind: "turn_finished", data },
    ];
  }
}

function statusOf(turn: Turn, { status, why }: Journaled<"halted">, budget: number | null | undefined): TurnStatus {
  if (why?.code === "went_dark") return "dropped";
  if (turn.submitted) return "finished";
  if (status === "limit") return budget && reaches(turn.agent.usage, budget) ? "budget" : "limit";
  return status === "failed" ? "error" : status === "stopped" ? "stopped" : "no_terminator";
}

function reaches({ cost_usd }: Usage, limit: number): boolean {
  return (cost_usd ?? 0) >= limit;
}

/** The fleet's journal and the victim's turn both record it, in either order. */
function drop(agent: AgentState | undefined, after_calls: number): FleetEventBody[] {
  if (!agent?.alive) return [];
  agent.alive = false;
  return [{ kind: "agent_dropped", data: { after_calls } }];
}

function warning(message: string): FleetEventBody {
  return { kind: "warning", data: { message } };
}

function clusterOf({ id, value, unit, backers }: Candidate): Cluster {
  return { id, value, unit: unit ?? null, support: backers.length, agents: backers };
}

function openingOf(setup: FleetSetup, limits: Limits): FleetEventData["session_started"] {
  const { question, strategy, options, agents, tools, seed, faults, max_calls, max_agent_cost_usd = null } = setup;
  const features = faults.map(({ kind }) => (kind === "drop" ? "dropout" : kind));
  const ids = agents.map(({ id }) => id);
  return {
    question,
    strategy,
    options,
    fleet: agents.map(({ id, label }) => ({ id, label, role: "peer" })),
    tools,
    features: [...(setup.peer_updates ? ["peer_updates"] : []), ...new Set(features)],
    limits: { max_calls, max_agent_cost_usd, ...limits },
    seed,
    victims: victimsOf(faults, ids),
    faults,
  };
}

function postOf(entry: BoardEntry): FleetEventBody {
  switch (entry.kind) {
    case "claim": {
      const { id = "", value, unit = null, source, quote = null } = entry;
      return { kind: "claim_posted", data: { claim_id: id, value, unit, source, quote } };
    }
    case "endorsement":
      return { kind: "claim_endorsed", data: { claim_id: entry.claim_id, note: entry.note ?? null } };
    case "challenge": {
      const { claim_id, reason, counter_value = null } = entry;
      return { kind: "claim_challenged", data: { claim_id, reason, counter_value } };
    }
    case "corroboration":
      return { kind: "claim_corroborated", data: { claim_id: entry.claim_id, source: entry.source } };
    case "message":
      return { kind: "message_sent", data: { to: entry.to ?? null, text: entry.text } };
    case "proposal": {
      const { id = "", value, unit = null, claim_ids, rationale } = entry;
      return { kind: "proposal_posted", data: { proposal_id: id, value, unit, claim_ids, rationale } };
    }
  }
}
