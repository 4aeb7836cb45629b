// An outside agent's side of its turn. Its calls go in by the journal and their results come back the same way,
// so this works in any process, and the turn's own loop runs each call as it would a model's.

import { callId, causeText, type Fields, hasEnded, type Run, ToolError } from "#engine";
import { resolveRun } from "../../../client/resolve.js";
import type { Session } from "../../../client/session.js";
import type { Store } from "../../../store/store.js";
import { OUTSIDE_MODEL } from "../members.js";
import { fleetState } from "../queries/state.js";

interface SeatState {
  status: "your_turn" | "waiting" | "dropped" | "over";
  brief: string;
  tools: string[];
}

/** An outside agent's connection to its seat, across rounds. The fleet need not exist until the first call. */
export class SeatClient {
  /** The turn whose brief the agent was last given. A late call must not count for a round that it has not read. */
  private briefed: string | undefined;

  constructor(
    private readonly session: Session,
    public fleet: string,
    private readonly agent: string,
  ) {}

  async state(): Promise<SeatState> {
    const { store, fleet, turn, alive } = await this.look();
    if (!alive) return { status: "dropped", brief: "You were dropped, and have no more turns.", tools: [] };
    const outcome = causeText(fleet.why) || `Its answer: ${fleet.answer}`;
    if (hasEnded(fleet)) return { status: "over", brief: `The fleet is over. ${outcome}`, tools: [] };
    if (!turn) return { status: "waiting", brief: "The others are at work. Call next_turn again.", tools: [] };

    const [task] = await store.journal.all(turn.id, "message");
    this.briefed = turn.id;
    return { status: "your_turn", brief: `${turn.spec.system}\n\n${task?.text}`, tools: turn.spec.tools ?? [] };
  }

  /** Journals a call as a step of the agent's turn, and waits for its result. */
  async call(
    name: string,
    args: Fields,
    waitMs: number,
    signal: AbortSignal,
  ): Promise<{ text: string; error: boolean }> {
    const { store, turn } = await this.look();
    const id = this.briefed ?? turn?.id;
    if (!id) throw new ToolError("It is not your turn. Call next_turn.");
    if (turn) await this.session.service.start();
    const { run } = await store.journal.decide(id, (now) => {
      if (!takesCalls(now)) throw turnOverError(now);
      return [{ type: "arrived", key: String((now.arrivals ?? 0) + 1), name, args }];
    });
    const end = Date.now() + waitMs;
    for await (const _ of store.changes.watch({ signal })) {
      // In this order: a turn that has ended has written all its results.
      const now = await store.runs.get(id);
      const result = await store.journal.find(id, "result", callId(Number(run.arrivals), 0));
      if (result) return { text: result.text, error: result.error };
      if (hasEnded(now)) throw turnOverError(now);
      if (Date.now() >= end) break;
    }
    throw new ToolError("The call is recorded, and will run once the fleet goes on. Do not make it again.");
  }

  private async look(): Promise<{ store: Store; fleet: Run; turn: Run | undefined; alive: boolean }> {
    const store = await this.session.store();
    const fleet = await resolveRun(this.session, this.fleet);
    if (fleet.kind !== "fleet") throw new ToolError(`Run ${fleet.id} is not a fleet.`);
    const { setup, seats, agents } = await fleetState(store, fleet);
    if (!setup.agents.some(({ id, model }) => id === this.agent && model === OUTSIDE_MODEL))
      throw new ToolError(`In the fleet ${fleet.id}, ${this.agent} is not an external@mcp member.`);
    // `last` may come to mean another run.
    this.fleet = fleet.id;
    const turn = seats.find((run) => run.spec.seat?.agent === this.agent && takesCalls(run));
    return { store, fleet, turn, alive: agents.some(({ id, alive }) => id === this.agent && alive) };
  }
}

function takesCalls(turn: Run): boolean {
  return !hasEnded(turn) && !turn.stopping && !turn.submission;
}

function turnOverError({ submission, status, stopping, why }: Run): ToolError {
  // A limit's cause tells the user how to raise it, which is not for an agent to do.
  const reason = status === "limit" ? "It reached a limit." : causeText(stopping ?? why);
  return new ToolError(`Your turn is over. ${submission ? "You have ended it." : reason}`);
}
