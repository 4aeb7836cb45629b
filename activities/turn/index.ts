import { type ChildRef, isLocal, type RunRef, type Verdict } from "../../lib/engine/contract.js";
import { callInOrder } from "../../lib/kinds/turn/call-order.js";
import type { TurnActivities } from "../../lib/kinds/turn/kind.js";
import { runHarness } from "../harnesses/launch.js";
import { attempting } from "../runtime/attempt.js";
import type { KindWorker } from "../runtime/kind.js";
import { notify } from "../runtime/notify.js";
import { afterTurn } from "../tools/extensions/turn.js";
import { callTool } from "./call-tool.js";
import { think } from "./think.js";

export const turn: KindWorker<"turn"> = {
  activities(dependencies): TurnActivities {
    const steps = {
      think: attempting(dependencies, "turn", think),
      callTool: attempting(dependencies, "turn", callTool),
    };
    return {
      ...steps,
      think: (input) => thinkAndRead(steps, input),
      runHarness: attempting(dependencies, "turn", runHarness),
    };
  },
  async announce(store, run) {
    await notify(store, run);
    await afterTurn(store, run);
  },
};

/** Makes a reply's calls in the activity that got it, if each would be a local activity: handing them back is no safer. */
async function thinkAndRead(steps: Omit<TurnActivities, "runHarness">, { run }: RunRef): Promise<Verdict> {
  const thought = await steps.think({ run });
  if (thought.next !== "call" || !thought.calls.every(({ lane }) => isLocal(lane))) return thought;

  const start: ChildRef[] = [];
  const verdict = await callInOrder(thought.calls, async ({ call }) => {
    const made = await steps.callTool({ run, call });
    start.push(...(made.start ?? []));
    return made;
  });
  return { next: "think", ...verdict, start: start.length > 0 ? start : undefined };
}
