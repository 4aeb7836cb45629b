import { z } from "zod";
import { TOOLS } from "../../activities/tools/index.js";
import { type CallContext, LONGEST_WAIT_MS, type Offer, served } from "../../activities/tools/mcp/server/definition.js";
import type { Outlast } from "../../lib/client/index.js";
import { resolveRun } from "../../lib/client/resolve.js";
import type { Session } from "../../lib/client/session.js";
import { ToolError, UsageError } from "../../lib/engine/errors.js";
import { hasEnded, type Run } from "../../lib/engine/run.js";
import { toolsOf } from "../../lib/kinds/fleet/briefs.js";
import { type OutsideTurn, relayed, takesCalls } from "../../lib/kinds/fleet/client/seat.js";
import { FINISHING_TOOLS } from "../../lib/kinds/fleet/model.js";
import { OUTSIDE_MODEL } from "../../lib/kinds/fleet/outside.js";
import { fleetState } from "../../lib/kinds/fleet/queries/state.js";
import type { Store } from "../../lib/store/store.js";
import { waitSeconds, watch } from "./waiting.js";

const INSTRUCTIONS =
  "You have a seat in a fleet of agents that work on one question. Call next_turn, do as its brief says, and call next_turn again, until it says that the fleet is over. If you make no call for too long in a turn, you are dropped.";

const turnSchema = z.object({
  status: z.enum(["your_turn", "waiting", "dropped", "over"]),
  brief: z.string(),
  tools: z.array(z.string()).describe("Those that this turn may call"),
});

type Standing = z.output<typeof turnSchema>;

/** One agent's place in a fleet, from round to round. The fleet need not exist until the first call. */
class Seat {
  /** The turn whose brief the agent was last given. A late call must not count for a round that it has not read. */
  private briefed: string | undefined;

  constructor(
    private readonly outlast: Outlast,
    private readonly session: Session,
    private fleet: string,
    private readonly agent: string,
  ) {}

  async standing(): Promise<Standing> {
    const { store, fleet, turn, alive } = await this.look();
    if (!alive) return { status: "dropped", brief: "You were dropped, and have no more turns.", tools: [] };
    if (hasEnded(fleet))
      return { status: "over", brief: `The fleet is over. ${fleet.cause ?? `Its answer: ${fleet.answer}`}`, tools: [] };
    if (!turn) return { status: "waiting", brief: "The others are at work. Call next_turn again.", tools: [] };

    const [task] = await store.journal.all(turn.id, "message");
    this.briefed = turn.id;
    return { status: "your_turn", brief: `${turn.spec.system}\n\n${task?.text}`, tools: turn.spec.tools ?? [] };
  }

  async next(seconds: number, context: CallContext): Promise<Standing> {
    let standing = await this.standing();
    if (standing.status !== "waiting") return standing;
    await watch(this.outlast, { id: this.fleet, seconds }, context, async () => {
      standing = await this.standing();
      return standing.status !== "waiting";
    });
    return standing;
  }

  async current(): Promise<OutsideTurn> {
    const { store, turn } = await this.look();
    const id = this.briefed ?? turn?.id;
    if (!id) throw new ToolError("It is not your turn. Call next_turn.");
    if (turn) await this.outlast.service.start();
    return { store, id };
  }

  private async look(): Promise<{ store: Store; fleet: Run; turn: Run | undefined; alive: boolean }> {
    const store = await this.session.store();
    const fleet = await resolveRun(this.session, this.fleet);
    if (fleet.kind !== "fleet") throw new ToolError(`Run ${fleet.id} is not a fleet.`);
    const { setup, seats, agents } = await fleetState(store, fleet.id);
    if (!setup.agents.some(({ id, model }) => id === this.agent && model === OUTSIDE_MODEL))
      throw new ToolError(`In the fleet ${fleet.id}, ${this.agent} is not an external@mcp member.`);
    // `last` may come to mean another run.
    this.fleet = fleet.id;
    const turn = seats.find((run) => run.spec.seat?.agent === this.agent && takesCalls(run));
    return { store, fleet, turn, alive: agents.some(({ id, alive }) => id === this.agent && alive) };
  }
}

/** `name` is `RUN/AGENT`. The list holds every round's tools, since few clients notice when one changes. */
export function seatOffer(outlast: Outlast, session: Session, name: string): Offer {
  const [, fleet, agent] = /^(.+)\/(a\d+)$/.exec(name) ?? [];
  if (!fleet || !agent) throw new UsageError(`--seat takes RUN/AGENT, such as last/a2, not "${name}".`);
  const seat = new Seat(outlast, session, fleet, agent);
  const nextTurn = served({
    name: "next_turn",
    description: "Wait for your next turn in the fleet, and get its brief. In a turn, it gives the same brief again.",
    effect: "watch",
    input: z.strictObject({ wait_seconds: waitSeconds.default(LONGEST_WAIT_MS / 1000) }),
    output: turnSchema,
    run: async ({ wait_seconds }, context) => ({ data: await seat.next(wait_seconds, context) }),
  });
  const names = FINISHING_TOOLS.flatMap((finish) => toolsOf(finish, []));
  const tools = TOOLS.filter((tool) => names.includes(tool.name)).map((tool) => relayed(tool, () => seat.current()));
  return { tools: [nextTurn, ...tools], instructions: INSTRUCTIONS };
}
