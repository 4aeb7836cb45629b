import type { TurnRef, Verdict } from "../../lib/engine/contract.js";
import { callInOrder } from "../../lib/kinds/turn/call-order.js";
import { activitiesIn } from "../activities.js";
import { adopting, drive } from "../drive.js";

/** After so many brisk replies in a row, Temporal's round trips would be most of a step, so the model is called locally. */
const BRISK_STREAK = 3;

/** One agent turn: think, call the tools, and again, until the run halts. */
export function turn(input: TurnRef | null): Promise<void> {
  let streak = 0;
  return drive(input, async ({ run }) => {
    const lane = input?.instant || streak >= BRISK_STREAK ? "quick" : "write";
    const thought: Verdict | null = await activitiesIn(lane).think({ run }).then(adopting);
    streak = thought?.brisk ? streak + 1 : 0;
    if (thought?.next === "harness") return activitiesIn("long").runHarness({ run }).then(adopting);
    if (thought?.next !== "call") return thought;
    return callInOrder(thought.calls, ({ call, lane }) => activitiesIn(lane).callTool({ run, call }).then(adopting));
  });
}
