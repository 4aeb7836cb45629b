import type { NextStep, TurnRef } from "#engine";
import { callInOrder } from "../../lib/kinds/turn/call-order.js";
import type { TurnActivities } from "../../lib/kinds/turn/kind.js";
import { activitiesIn, drive, startChildren } from "../drive.js";

const inLane = activitiesIn<TurnActivities>;

/** One agent turn: calls the model and then the tools, until the run halts. */
export function turn(input: TurnRef | null): Promise<void> {
  return drive(input, async ({ run, until }) => {
    const { step } = inLane(input?.instant ? "quick" : "write");
    const next: NextStep | null = await step({ run }).then(startChildren);
    if (next?.next === "setup") await until(() => inLane("long").setUpTurn({ run }));
    if (next?.next === "harness") return inLane("long").runHarness({ run }).then(startChildren);
    if (next?.next !== "call") return next;
    return callInOrder(next.calls, ({ call, lane }) => inLane(lane).callTool({ run, call }).then(startChildren));
  });
}
