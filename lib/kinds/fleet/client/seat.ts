// An outside agent's side of its turn. Its calls go in by the journal and their results come back the same way,
// so this works in any process, and the turn's own loop runs each call as it would a model's.
import { setTimeout as sleep } from "node:timers/promises";
import { LONGEST_WAIT_MS, type Served, type ServedTool } from "../../../../activities/tools/mcp/server/definition.js";
import type { Tool } from "../../../../activities/tools/tool.js";
import { ToolError } from "../../../engine/errors.js";
import { keys } from "../../../engine/events.js";
import { callId, type Fields } from "../../../engine/messages.js";
import { hasEnded, type Run } from "../../../engine/run.js";
import type { Store } from "../../../store/store.js";

const POLL_MS = 20;

/** A turn whose seat has `outside` set. */
export interface OutsideTurn {
  store: Store;
  id: string;
}

/** The tool as an outside agent is given it: a call is journaled as a step of the turn that `current` gives. */
export function relayed({ name, description, effect, input }: Tool, current: () => Promise<OutsideTurn>): ServedTool {
  return {
    name,
    description,
    effect,
    input,
    async call(args, { signal }) {
      const turn = await current();
      return resultOf(turn, await arrive(turn, name, args), signal);
    },
  };
}

export function takesCalls(turn: Run): boolean {
  return !hasEnded(turn) && !turn.stopping && !turn.submission;
}

/** Gives the step that the call will be. */
async function arrive({ store, id }: OutsideTurn, name: string, args: Fields): Promise<number> {
  const { run } = await store.journal.decide(id, (turn) => {
    if (!takesCalls(turn)) throw over(turn);
    return [{ type: "arrived", key: String((turn.arrivals ?? 0) + 1), name, args }];
  });
  return Number(run.arrivals);
}

async function resultOf({ store, id }: OutsideTurn, step: number, signal: AbortSignal): Promise<Served> {
  for (const end = Date.now() + LONGEST_WAIT_MS; Date.now() < end; await sleep(POLL_MS, undefined, { signal })) {
    // In this order: a turn that has ended has written all its results.
    const turn = await store.runs.get(id);
    const result = await store.journal.find(id, "result", keys.result(callId(step, 0)));
    if (result) return { text: result.text, error: result.error };
    if (hasEnded(turn)) throw over(turn);
  }
  throw new ToolError("The call is recorded, and will run once the fleet goes on. Do not make it again.");
}

function over({ submission, status, stopping, cause }: Run): ToolError {
  // A limit's cause tells the user how to raise it, which is not for an agent to do.
  const why = submission ? "You have ended it." : status === "limit" ? "It reached a limit." : (stopping ?? cause);
  return new ToolError(`Your turn is over. ${why}`);
}
