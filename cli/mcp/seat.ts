import { z } from "zod";
import { UsageError } from "#engine";
import { TOOLS } from "../../activities/tools/index.js";
import {
  MAX_WAIT_MS,
  type ServedTool,
  type ServerDefinition,
  servedTool,
} from "../../activities/tools/mcp/server/index.js";
import type { Outlast } from "../../lib/client/index.js";
import type { Session } from "../../lib/client/session.js";
import { toolsOf } from "../../lib/kinds/fleet/briefs.js";
import { SeatClient } from "../../lib/kinds/fleet/client/seat.js";
import { FINISHING_TOOLS } from "../../lib/kinds/fleet/model.js";
import { waitForRun, waitSeconds } from "../operations/waiting.js";

const INSTRUCTIONS =
  "You have a seat in a fleet of agents that work on one question. Call next_turn, do as its brief says, and call next_turn again, until it says that the fleet is over. If you make no call for too long in a turn, you are dropped.";

const turnSchema = z.object({
  status: z.enum(["your_turn", "waiting", "dropped", "over"]),
  brief: z.string(),
  tools: z.array(z.string()).describe("Those that this turn may call"),
});

/** `name` is `RUN/AGENT`. The list holds every round's tools, since few clients notice when one changes. */
export function seatDefinition(outlast: Outlast, session: Session, name: string): ServerDefinition {
  const [, fleet, agent] = /^(.+)\/(a\d+)$/.exec(name) ?? [];
  if (!fleet || !agent) throw new UsageError(`--seat takes RUN/AGENT, such as last/a2, not "${name}".`);
  const seat = new SeatClient(session, fleet, agent);
  const nextTurn = servedTool({
    name: "next_turn",
    description: "Wait for your next turn in the fleet, and get its brief. In a turn, it gives the same brief again.",
    effect: "watch",
    input: z.strictObject({ wait_seconds: waitSeconds.default(MAX_WAIT_MS / 1000) }),
    output: turnSchema,
    async run({ wait_seconds: seconds }, context) {
      let state = await seat.state();
      if (state.status === "waiting")
        await waitForRun(outlast, { id: seat.fleet, seconds }, context, async () => {
          state = await seat.state();
          return state.status !== "waiting";
        });
      return { data: state };
    },
  });
  const names = FINISHING_TOOLS.flatMap((finish) => toolsOf(finish, []));
  const tools = TOOLS.filter((tool) => names.includes(tool.name)).map(
    (tool): ServedTool => ({
      ...tool,
      call: (args, { signal }) => seat.call(tool.name, args, MAX_WAIT_MS, signal),
    }),
  );
  return { tools: [nextTurn, ...tools], instructions: INSTRUCTIONS };
}
