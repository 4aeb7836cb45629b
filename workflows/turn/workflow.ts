import type { TurnRef, Verdict } from "../../lib/engine/contract.js";
import { callInOrder } from "../../lib/kinds/turn/call-order.js";
import type { TurnActivities } from "../../lib/kinds/turn/kind.js";
import { activitiesIn } from "../activities.js";
import { drive, startChildren } from "../drive.js";

const inLane = activitiesIn<TurnActivities>;

/** One agent turn: think, call the tools, and again, until the run halts. */
export function turn(input: TurnRef | null): Promise<void> {
  return drive(input, async ({ run }) => {
    const { think } = inLane(input?.instant ? "quick" : "write");
    const thought: Verdict | null = await think({ run }).then(startChildren);
    if (thought?.next === "harness") return inLane("long").runHarness({ run }).then(startChildren);
    if (thought?.next !== "call") return thought;
    return callInOrder(thought.calls, ({ call, lane }) => inLane(lane).callTool({ run, call }).then(startChildren));
  });
}
